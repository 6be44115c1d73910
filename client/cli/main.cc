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

void AddModelFlags(CLI::App& command, Options& options) {
  auto* file = command.add_option("MODEL", options.model_file, "A file of the model language");
  command
      .add_option_function<std::string>(
          "-e,--expression", [&](const std::string& text) { options.model_text = text; },
          "The model's text, in place of a file")
      ->excludes(file);
  const auto add_list = [&](const char* name, auto& list, const char* type, const char* help) {
    return command.add_option(name, list, help)->type_name(type)->allow_extra_args(false);
  };
  add_list("--inputs", options.inputs, "SOURCE",
           "FILE.json, FILE.csv, NAME=FILE.npy or NAME=FILE.csv[:a,b,c]. May repeat");
  add_list("--wrt", options.wrt, "a,b", "What to differentiate by")->delimiter(',');
  add_list("--output", options.outputs, "a,b", "Further results to compute")->delimiter(',');
  command.add_flag("--hessian", options.hessian, "Add the second derivatives");
  command
      .add_option("--seed", options.seed, "The input that weights a result that is not a scalar")
      ->type_name("NAME");
  command.add_option("--dtype", options.dtype, "The precision of the arithmetic")
      ->check(CLI::IsMember({"float64", "float32"}));
  command.add_option("--device", options.device, "The device of a private server")
      ->type_name("gpu|cpu|N");
  AddCommonFlags(command, options);
}

int Main(int argc, char** argv) {
  CLI::App app("Exact gradients of statistical models, on a GPU.", "gradport");
  app.set_version_flag("--version", "gradport " GRADPORT_VERSION);
  app.require_subcommand(0, 1);
  Options options;
  CLI::App& eval = *app.add_subcommand("eval", "Compute a model's value and gradient");
  AddModelFlags(eval, options);
  CLI::App& explain = *app.add_subcommand("explain", "Show the kernels, passes and memory of eval");
  AddModelFlags(explain, options);
  explain.add_flag("--source", options.source, "Add the OpenCL source");
  CLI::App& devices = *app.add_subcommand("devices", "List devices, and say why one is missing");
  AddCommonFlags(devices, options);
  CLI11_PARSE(app, argc, argv);
  if (app.get_subcommands().empty()) {
    std::cerr << app.help();
    return 1;
  }

  const auto command = eval.parsed() ? Eval : explain.parsed() ? Explain : Devices;
  const absl::StatusOr<std::string> output = command(options);
  if (output.ok() && std::cout << *output << std::flush) return 0;
  std::cerr << "gradport: "
            << (output.ok() ? "cannot write to standard output" : output.status().message())
            << '\n';
  return 1;
}

}  // namespace
}  // namespace gradport::client

int main(int argc, char** argv) { return gradport::client::Main(argc, argv); }
