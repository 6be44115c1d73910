// What Model::Sample takes and gives. proto/gradport/v1/sample.proto documents each field.
#pragma once

#include <cstdint>
#include <functional>
#include <optional>
#include <string>
#include <vector>

#include "gradport/array.h"
#include "gradport/formula.h"

namespace gradport::client {

class Model;

// What to compute from each draw.
struct Quantities {
  std::vector<std::string> outputs;
  bool log_likelihood = false;  // These two are for each `~` whose left side is data.
  bool predictive = false;
  // The same model, compiled over other rows with Definition::fitted. It must outlive the call.
  const Model* new_rows = nullptr;
};

// A number that is 0 selects the server's default.
struct SampleRequest {
  enum class Metric : uint8_t { kDiagonal, kLowRank };

  NamedArrays start;   // For any of the parameters.
  NamedArrays inputs;  // Held fixed.
  Array chain_starts;  // In place of `start`: a flat vector in a row for each chain.

  int chains = 0;
  std::optional<int64_t> warmup;
  int64_t draws = 0;
  int64_t thin = 0;
  uint64_t seed = 0;
  double target_accept = 0;
  int max_tree_depth = 0;
  Metric metric = Metric::kDiagonal;

  std::vector<std::string> keep;  // By default, every parameter.
  bool flat = false;              // Also returns Draws::flat, which Model::Generate needs.
  Quantities quantities;
  std::vector<FormulaReply::Report> reports;  // For a formula's model, from its FormulaReply.
};

struct SampleProgress {
  int64_t finished = 0;  // Draws of all chains, warm-up included.
  int64_t total = 0;
  bool warming_up = false;
  int64_t divergences = 0;
  int64_t gradients = 0;
  double seconds = 0;
  double seconds_left = 0;  // 0 before there is an estimate.
};

// The first two axes of each array are of chains and of draws. All are row-major.
struct Draws {
  NamedArrays parameters;  // In natural units.
  // lp, energy, diverging, step_size, tree_depth, n_steps and acceptance_rate.
  NamedArrays stats;
  Array flat;

  NamedArrays outputs;
  NamedArrays log_likelihood;  // This and the next are named by each `~`'s left side.
  NamedArrays predictive;
  NamedArrays observed;  // The data on those left sides, with no axes of chains and draws.
};

struct SampleSummary {
  // Each array has the shape of the parameter or output, and is NaN where it is not defined.
  struct Variable {
    std::string name;
    Array mean;
    Array sd;
    std::vector<Array> quantiles;  // One for each of `probabilities`.
    Array mcse;
    Array r_hat;
    Array ess_bulk;
    Array ess_tail;
  };
  std::vector<Variable> variables;  // The parameters, and then the outputs.
  std::vector<double> probabilities;
  std::vector<double> e_bfmi;  // For each chain.
  int64_t divergences = 0;
  int64_t at_max_tree_depth = 0;
  std::vector<std::string> warnings;

  int64_t gradients = 0;
  double seconds = 0;
  std::string device;
};

struct SampleResult {
  // False if the caller stopped it. The chains are then cut to one length, and the shortest are
  // left out if that keeps more draws.
  bool complete = true;
  Draws draws;
  SampleSummary summary;
};

// Each returns false to stop the sampler.
using ProgressListener = std::function<bool(const SampleProgress&)>;
// `chunk` has one chain, and its draws from position `first`.
using DrawsListener = std::function<bool(int chain, int64_t first, Draws chunk)>;

}  // namespace gradport::client
