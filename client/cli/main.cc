#include <CLI/CLI.hpp>
#include <iostream>

#include "absl/strings/numbers.h"
#include "client/cli/commands.h"
#include "client/cli/print.h"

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

// `name` is a flag's or, for an argument by position, in capitals.
CLI::Option* AddFormulaFlags(CLI::App& command, const char* name, Options& options) {
  auto* formula = command.add_option(name, options.formula, "As in R: 'y ~ x + (1 | group)'");
  for (const auto& [flag, value, type, help] :
       {std::tuple("--family", &options.family, "NAME",
                   "gaussian (the default), binomial, poisson, nbinom2, gamma, beta, student, "
                   "ordinal or cox"),
        std::tuple("--link", &options.link, "NAME", "By default, the family's usual one"),
        std::tuple("--case-weights", &options.case_weights, "COLUMN",
                   "Multiplies each row's log likelihood"),
        std::tuple("--zero-inflation", &options.zero_inflation, "FORMULA",
                   "For the logit of an extra zero's probability"),
        std::tuple("--dispersion", &options.dispersion, "FORMULA",
                   "For the logarithm of the dispersion")}) {
    command.add_option(flag, *value, help)->type_name(type)->needs(formula);
  }
  command.add_flag("--reml", options.reml, "Restricted maximum likelihood")->needs(formula);
  return formula;
}

void AddInputFlags(CLI::App& command, Options& options) {
  AddList(command, "--inputs", options.inputs, "SOURCE",
          "FILE.json, FILE.csv, NAME=FILE.npy, NAME=FILE.csv[:a,b,c] or NAME=NUMBER. "
          "A table may also be .parquet. With NAME=server:FILE.npy the server reads a file in "
          "its --data-dir. May repeat");
  AddList(command, "--shard-rows", options.shard_rows, "a,b",
          "Data to split by rows among the ranks of gradport-server-mpi")
      ->delimiter(',');
  command
      .add_option_function<std::string>(
          "--numbered-header",
          [&](const std::string& answer) { options.numbered_header = answer == "yes"; },
          "Whether a first row 0,1,2... of a table is its header, as pandas writes it")
      ->check(CLI::IsMember({"yes", "no"}));
  command.add_option("--device", options.device, "The device of a private server")
      ->type_name("gpu|cpu|N");
  AddCommonFlags(command, options);
}

void AddModelFlags(CLI::App& command, Options& options) {
  // PrepareCall checks that MODEL comes alone. Here that error would hide an unknown flag's.
  command.add_option("MODEL", options.model_file, "A file of the model language");
  auto* text = command.add_option("-e,--expression", options.model_text,
                                  "The model's text, in place of a file");
  AddFormulaFlags(command, "--formula", options)->excludes(text);
  AddInputFlags(command, options);
  command.add_flag("--drop-missing", options.drop_missing,
                   "Leave out rows with a missing value in a column in use");
  AddList(command, "--integrate", options.integrate, "a,b", "Parameters to integrate out")
      ->delimiter(',');
  command
      .add_option("--quadrature", options.quadrature,
                  "Integrate with this many Gauss-Hermite nodes. By default, Laplace's method")
      ->check(CLI::PositiveNumber);
  AddList(command, "--output", options.outputs, "a,b", "The model's outputs to compute")
      ->delimiter(',');
  command.add_option("--dtype", options.dtype, "The precision of the arithmetic")
      ->check(CLI::IsMember({"float64", "float32"}));
}

void AddLevelFlag(CLI::App& command, Options& options) {
  command.add_option("--level", options.level, "Of the intervals. By default 0.95")
      ->check([](const std::string& text) {
        double level = 0;
        const bool valid = absl::SimpleAtod(text, &level) && level > 0 && level < 1;
        return valid ? "" : "it must be between 0 and 1, such as 0.95";
      });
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
  AddLevelFlag(command, options);
  command.add_flag("--robust", options.robust, "Sandwich standard errors");
  command
      .add_option("--cluster", options.cluster, "Robust errors, for rows that share this column")
      ->type_name("COLUMN");
}

// Returns them, so that a job can tie them to its --sample.
std::vector<CLI::Option*> AddSamplerFlags(CLI::App& command, Options& options) {
  const auto positive = [&](const char* name, auto& value, const char* help) {
    return command.add_option(name, value, help)->check(CLI::PositiveNumber);
  };
  return {positive("--chains", options.chains, "By default 4"),
          command.add_option("--warmup", options.warmup, "For each chain. By default 1000")
              ->check(CLI::NonNegativeNumber),
          positive("--draws", options.draws, "For each chain. By default 1000"),
          positive("--thin", options.thin, "Keep one draw of this many"),
          positive("--target-accept", options.target_accept,
                   "By default 0.8. A higher one takes smaller steps"),
          positive("--max-tree-depth", options.max_tree_depth, "By default 10"),
          command.add_flag("--low-rank", options.low_rank, "Adapt to strong correlations too"),
          AddList(command, "--keep", options.keep, "a,b", "The parameters to keep. By default all")
              ->delimiter(','),
          command.add_flag("--log-likelihood", options.log_likelihood,
                           "Add each observation's log density to the draws"),
          command.add_flag("--predictive", options.predictive, "Add replicated data to the draws")};
}

void AddSampleFlags(CLI::App& command, Options& options) {
  AddModelFlags(command, options);
  AddSamplerFlags(command, options);
  command.add_option("--seed", options.seed, "The same one gives the same draws");
  AddList(command, "--new-rows", options.new_rows, "SOURCE",
          "As --inputs: the rows of outputs and replicated data, in place of the fitted ones");
  command.add_option("--out", options.out, "A folder, for a CSV file of each chain")
      ->type_name("DIR");
}

void AddPredictFlags(CLI::App& command, Options& options) {
  AddModelFlags(command, options);
  AddLevelFlag(command, options);
  command.add_flag("--population", options.population, "Predict as if every group were new");
  command.add_option("--out", options.out, "Write a CSV table")->type_name("FILE");
}

// An option must be removed before any group's option refers to it, or CLI11 keeps that reference.
void AddJobFlags(CLI::App& command, Options& options, bool prints_results) {
  AddFitFlags(command, options);
  command.remove_option(command.get_option("--wrt"));
  if (!prints_results) command.remove_option(command.get_option("--level"));
  CLI::App& kinds = *command.add_option_group("Kinds of job")->require_option(0, 1);
  auto* points =
      kinds.add_option("--points", options.points,
                       "Evaluate each row of this .npy or table: a flat, unconstrained vector");
  kinds.add_flag("--fit", options.fit, "Fit once");
  auto* sample = kinds.add_flag("--sample", options.sample, "Draw from the posterior");
  for (CLI::Option* flag : AddSamplerFlags(command, options)) flag->needs(sample);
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
  for (const char* of_fits : {"--weights", "--minimize", "--max-iterations", "--max-hessian-size",
                              "--robust", "--cluster"})
    command.get_option(of_fits)->excludes(points, sample);
  if (prints_results) command.get_option("--level")->excludes(points, sample);
  for (const char* flag : {"--seed", "--output"}) command.get_option(flag)->excludes(points);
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
  AddJobFlags(submit, options, /*prints_results=*/false);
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
    if (run == &FetchJob) {
      command.add_option("--out", options.out, "A folder")->required();
      AddLevelFlag(command, options);
    }
    AddCommonFlags(command, options);
  }

  CLI::App& batch = AddCommand(app, "batch", Batch, chosen, "Run a job to its end, resumably");
  AddJobFlags(batch, options, /*prints_results=*/true);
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
  AddSampleFlags(add("sample", Sample, "Draw from a model's posterior"), options);
  AddPredictFlags(add("predict", Predict, "Compute outputs from a fit's JSON and new rows"),
                  options);
  CLI::App& formula = add("formula", PrintFormula, "Print the model that a formula stands for");
  AddFormulaFlags(formula, "FORMULA", options)->required();
  formula.add_flag("--priors", options.priors, "Write it as sample does, with default priors");
  AddInputFlags(formula, options);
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
  Say(failure);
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
