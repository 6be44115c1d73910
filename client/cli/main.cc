#include <CLI/CLI.hpp>
#include <iostream>

#include "client/cli/commands.h"

namespace gradport::client {
namespace {

void AddCommonFlags(CLI::App& command, Options& options) {
  command.add_flag("--json", options.json, "Print JSON in place of a table");
  command.add_option("--server", options.server, "A running server. By default, a private one")
      ->type_name("ADDR")
      ->envname("GRADPORT_SERVER");
}

CLI::Option* AddList(CLI::App& command, const char* name, std::vector<std::string>& list,
                     const char* type, const char* help) {
  return command.add_option(name, list, help)->type_name(type)->allow_extra_args(false);
}

void AddModelFlags(CLI::App& command, Options& options) {
  auto* file = command.add_option("MODEL", options.model_file, "A file of the model language");
  command
      .add_option_function<std::string>(
          "-e,--expression", [&](const std::string& text) { options.model_text = text; },
          "The model's text, in place of a file")
      ->excludes(file);
  AddList(command, "--inputs", options.inputs, "SOURCE",
          "FILE.json, FILE.csv, NAME=FILE.npy or NAME=FILE.csv[:a,b,c]. May repeat");
  AddList(command, "--output", options.outputs, "a,b", "The model's outputs to compute")
      ->delimiter(',');
  command.add_option("--dtype", options.dtype, "The precision of the arithmetic")
      ->check(CLI::IsMember({"float64", "float32"}));
  command.add_option("--device", options.device, "The device of a private server")
      ->type_name("gpu|cpu|N");
  AddCommonFlags(command, options);
}

void AddDerivativeFlags(CLI::App& command, Options& options) {
  AddModelFlags(command, options);
  AddList(command, "--wrt", options.wrt, "a,b", "What to differentiate by")->delimiter(',');
  command.add_flag("--hessian", options.hessian, "Add the second derivatives");
  command
      .add_option("--seed", options.seed, "The input that weights a result that is not a scalar")
      ->type_name("NAME");
}

void AddFitFlags(CLI::App& command, Options& options) {
  AddModelFlags(command, options);
  command.add_flag("--minimize", options.minimize, "Minimise the target");
  AddList(command, "--wrt", options.wrt, "a,b", "The names of a bare expression to optimise")
      ->delimiter(',');
  command.add_option("--seed", options.random_seed, "Of the start, where --inputs gives none");
  command.add_option("--max-iterations", options.max_iterations, "By default 10000")
      ->check(CLI::PositiveNumber);
  command
      .add_option("--max-hessian-size", options.max_hessian_size,
                  "The most parameters that get standard errors. By default 1000")
      ->check(CLI::PositiveNumber);
}

int Main(int argc, char** argv) {
  CLI::App app("Exact gradients of statistical models, on a GPU.", "gradport");
  app.set_version_flag("--version", "gradport " GRADPORT_VERSION);
  app.require_subcommand(0, 1);
  Options options;
  decltype(&Eval) chosen = nullptr;
  const auto add = [&](const char* name, decltype(chosen) run, const char* help) -> CLI::App& {
    return *app.add_subcommand(name, help)->callback([&chosen, run] { chosen = run; });
  };
  AddFitFlags(add("fit", Fit, "Estimate a model's parameters, with standard errors"), options);
  AddModelFlags(add("predict", Predict, "Compute outputs from a fit's JSON and new rows"), options);
  AddDerivativeFlags(add("eval", Eval, "Compute a model's value and gradient"), options);
  CLI::App& explain = add("explain", Explain, "Show the kernels, passes and memory of eval");
  AddDerivativeFlags(explain, options);
  explain.add_flag("--source", options.source, "Add the OpenCL source");
  AddCommonFlags(add("devices", Devices, "List devices, and say why one is missing"), options);
  CLI11_PARSE(app, argc, argv);
  if (chosen == nullptr) {
    std::cerr << app.help();
    return 1;
  }

  const absl::StatusOr<Output> output = chosen(options);
  std::string failure = output.ok() ? output->failure : std::string(output.status().message());
  if (output.ok() && !(std::cout << output->text << std::flush)) {
    failure = "cannot write to standard output";
  }
  if (output.ok() && failure.empty()) return 0;
  std::cerr << "gradport: " << failure << '\n';
  return 1;
}

}  // namespace
}  // namespace gradport::client

int main(int argc, char** argv) { return gradport::client::Main(argc, argv); }
