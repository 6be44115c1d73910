#include <CLI/CLI.hpp>
#include <iostream>

#include "client/cli/commands.h"

#if __has_include("absl/log/initialize.h")
#include "absl/log/initialize.h"
#define GRADPORT_ABSEIL_LOGS
#endif

namespace gradport::client {
namespace {

void AddJsonFlag(CLI::App& command, Options& options) {
  command.add_flag("--json", options.json, "Print JSON in place of a table");
}

void AddCommonFlags(CLI::App& command, Options& options) {
  AddJsonFlag(command, options);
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
          "FILE.json, FILE.csv, NAME=FILE.npy, NAME=FILE.csv[:a,b,c] or NAME=NUMBER. "
          "A table may also be .parquet. May repeat");
  command
      .add_option_function<std::string>(
          "--numbered-header",
          [&](const std::string& answer) { options.numbered_header = answer == "yes"; },
          "Whether a first row 0,1,2... of a table is its header, as pandas writes it")
      ->check(CLI::IsMember({"yes", "no"}));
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
      .add_option("--seed-input", options.seed_input,
                  "The input that weights a result that is not a scalar")
      ->type_name("NAME");
}

void AddFitFlags(CLI::App& command, Options& options) {
  AddModelFlags(command, options);
  command.add_flag("--minimize", options.minimize, "Minimise the target");
  AddList(command, "--wrt", options.wrt, "a,b", "The names of a bare expression to optimise")
      ->delimiter(',');
  command.add_option("--seed", options.seed, "Of the start, where --inputs gives none");
  command.add_option("--max-iterations", options.max_iterations, "By default 10000")
      ->check(CLI::PositiveNumber);
  command
      .add_option("--max-hessian-size", options.max_hessian_size,
                  "The most parameters that get standard errors. By default 1000")
      ->check(CLI::PositiveNumber);
}

void AddJobFlags(CLI::App& command, Options& options) {
  AddFitFlags(command, options);
  command.remove_option(command.get_option("--output"));
  command.remove_option(command.get_option("--wrt"));
  CLI::App& kinds = *command.add_option_group("Kinds of job")->require_option(0, 1);
  auto* points =
      kinds.add_option("--points", options.points,
                       "Evaluate each row of this .npy or table: a flat, unconstrained vector");
  kinds.add_flag("--fit", options.fit, "Fit once");
  kinds.add_option("--starts", options.starts, "Fit from each row of such a file");
  for (const auto& [name, count, help] :
       {std::tuple("--random-starts", &options.random_starts, "Fit from this many starts"),
        std::tuple("--bootstraps", &options.bootstraps, "Refit to this many resamples"),
        std::tuple("--folds", &options.folds, "Refit without each of this many parts")}) {
    kinds.add_option(name, *count, help)->check(CLI::PositiveNumber);
  }
  command.add_flag("--jacobian", options.log_jacobian, "Add the constraints' log Jacobian")
      ->needs(points);
  command.add_option("--chunk-size", options.chunk_size, "Points that run together")->needs(points);
  command.add_option("--weights", options.weights, "The data vector that resampling replaces")
      ->type_name("NAME");
  for (const char* of_fits :
       {"--weights", "--minimize", "--seed", "--max-iterations", "--max-hessian-size"})
    command.get_option(of_fits)->excludes(points);
}

using Command = decltype(&Eval);

CLI::App& AddCommand(CLI::App& parent, const char* name, Command run, Command& chosen,
                     const char* help) {
  // A subcommand's callback comes before its parent's.
  return *parent.add_subcommand(name, help)->callback([&chosen, run] {
    if (chosen == nullptr) chosen = run;
  });
}

void AddJobCommands(CLI::App& app, Options& options, Command& chosen) {
  CLI::App& jobs = *app.add_subcommand("jobs", "Work that a server keeps and finishes");
  jobs.require_subcommand(1);
  CLI::App& submit = AddCommand(jobs, "submit", SubmitJob, chosen, "Start a job, and print its ID");
  AddJobFlags(submit, options);
  submit.add_option("--request-id", options.request_id, "Submitting it again makes no second job");
  AddCommonFlags(AddCommand(jobs, "list", ListJobs, chosen, "Show all jobs"), options);
  for (const auto& [name, run, help] :
       {std::tuple("get", &GetJob, "Show one job"),
        std::tuple("watch", &WatchJob, "Follow a job until it ends"),
        std::tuple("fetch", &FetchJob, "Save a job's finished rows"),
        std::tuple("cancel", &CancelJob, "Stop a job, and keep what is finished"),
        std::tuple("delete", &DeleteJob, "Stop a job, and free its disk")}) {
    CLI::App& command = AddCommand(jobs, name, run, chosen, help);
    command.add_option("ID", options.job, "From submit or list")->required();
    if (run == &FetchJob) command.add_option("--out", options.out, "A folder")->required();
    AddCommonFlags(command, options);
  }

  CLI::App& batch = AddCommand(app, "batch", Batch, chosen, "Run a job to its end, resumably");
  AddJobFlags(batch, options);
  batch.add_option("--out", options.out, "The folder of the results")->type_name("DIR");
  batch.add_option("--shard", options.shard, "This share, from 0. By default, the scheduler's")
      ->type_name("I/N");
  CLI::App& merge = AddCommand(batch, "merge", MergeBatch, chosen, "Join the shards of a folder");
  merge.add_option("DIR", options.out, "The shards' --out")->required();
  AddJsonFlag(merge, options);
}

int Main(int argc, char** argv) {
  CLI::App app("Exact gradients of statistical models, on a GPU.", "gradport");
  app.set_version_flag("--version", "gradport " GRADPORT_VERSION);
  app.require_subcommand(0, 1);
  Options options;
  Command chosen = nullptr;
  const auto add = [&](const char* name, Command run, const char* help) -> CLI::App& {
    return AddCommand(app, name, run, chosen, help);
  };
  AddFitFlags(add("fit", Fit, "Estimate a model's parameters, with standard errors"), options);
  AddModelFlags(add("predict", Predict, "Compute outputs from a fit's JSON and new rows"), options);
  AddDerivativeFlags(add("eval", Eval, "Compute a model's value and gradient"), options);
  CLI::App& explain = add("explain", Explain, "Show the kernels, passes and memory of eval");
  AddDerivativeFlags(explain, options);
  explain.add_flag("--loops", options.loops, "Add each kernel's loops");
  explain.add_flag("--source", options.source, "Add the OpenCL source");
  AddCommonFlags(add("devices", Devices, "List devices, and say why one is missing"), options);
  AddJobCommands(app, options, chosen);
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

int main(int argc, char** argv) {
#ifdef GRADPORT_ABSEIL_LOGS
  absl::InitializeLog();  // Otherwise gRPC prints its chatter too.
#endif
  try {
    return gradport::client::Main(argc, argv);
  } catch (const std::bad_alloc&) {
    std::cerr << "gradport: there is not enough memory for these inputs and their results\n";
    return 1;
  }
}
