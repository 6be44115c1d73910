#include "core/inference/predictive/generators.h"

#include <algorithm>
#include <cmath>
#include <map>
#include <numbers>
#include <numeric>

#include "core/inference/predictive/variates.h"

namespace gradport::inference {
namespace {

using Numbers = absl::Span<const double>;
using enum Generator::Support;

double Positive(double x) { return x > 0 && std::isfinite(x) ? x : NAN; }
double Sigmoid(double x) { return 1 / (1 + std::exp(-x)); }
double Sum(Numbers x) { return std::accumulate(x.begin(), x.end(), 0.0); }

// It allows for the rounding of float32.
bool IsSimplex(Numbers x) {
  return std::abs(Sum(x) - 1) < 1e-4 && std::ranges::all_of(x, [](double p) { return p >= 0; });
}

double Gumbel(Random& r) { return -std::log(r.Exponential()); }

double Logistic(Random& r) {
  const double u = r.Uniform();
  return std::log(u / (1 - u));
}

double StudentT(Random& r, double nu) {
  const double z = r.Normal();
  return nu == HUGE_VAL ? z : z * std::exp((std::log(nu / 2) - DrawLogGamma(r, nu / 2)) / 2);
}

// Its share `tau` lies below 0.
double TwoExponentials(Random& r, double tau) {
  if (tau <= 0 || tau >= 1) return NAN;
  const double side = r.Uniform() < tau ? tau - 1 : tau;
  return r.Exponential() / (2 * side);
}

double SkewNormal(Random& r, double alpha) {
  const double folded = std::abs(r.Normal());
  return std::isinf(alpha) ? std::copysign(folded, alpha)
                           : (alpha * folded + r.Normal()) / std::hypot(1.0, alpha);
}

double ExpModNormal(Random& r, DrawArguments x) {
  const double normal = x[0] + Positive(x[1]) * r.Normal();
  return normal + r.Exponential() / Positive(x[2]);
}

double NegativeBinomial(Random& r, double mean, double phi) {
  return DrawPoisson(r, mean * (DrawGamma(r, phi) / phi));
}

double Categorical(Random& r, DrawArguments x) {
  const Numbers shares = x.arrays[0];
  if (!IsSimplex(shares)) return NAN;
  const double chosen = r.Uniform() * Sum(shares);
  int category = 0;
  double total = shares[0];
  while (total < chosen) total += shares[++category];
  return category;
}

double CategoricalLogit(Random& r, DrawArguments x) {
  double best = -HUGE_VAL;
  double category = NAN;
  for (int k = 0; k < x.arrays[0].size(); ++k) {
    const double utility = x.arrays[0][k] + Gumbel(r);
    if (std::isnan(utility)) return NAN;
    if (utility <= best) continue;
    best = utility;
    category = k;
  }
  return category;
}

double CutsBelow(double latent, Numbers cuts) {
  if (std::isnan(latent + Sum(cuts)) || !std::ranges::is_sorted(cuts)) return NAN;
  return static_cast<double>(std::ranges::lower_bound(cuts, latent) - cuts.begin());
}

void MultiNormalCholesky(Random& r, DrawArguments x, absl::Span<double> y) {
  const Numbers factor = x.arrays[1];
  const size_t size = y.size();
  std::ranges::copy(x.arrays[0], y.begin());
  for (size_t column = 0; column < size; ++column) {
    const double z = factor[column * size + column] > 0 ? r.Normal() : NAN;
    for (size_t row = column; row < size; ++row) y[row] += factor[row * size + column] * z;
  }
}

void Dirichlet(Random& r, DrawArguments x, absl::Span<double> y) {
  double largest = -HUGE_VAL;
  for (size_t k = 0; k < y.size(); ++k) {
    y[k] = DrawLogGamma(r, x.arrays[0][k]);
    largest = std::max(largest, y[k]);
  }
  for (double& share : y) share = std::exp(share - largest);
  const double total = Sum(y);
  for (double& share : y) share /= total;
}

// From the last category down, each count is a binomial of the trials that are left.
void Multinomial(Random& r, DrawArguments x, absl::Span<double> y) {
  const Numbers shares = x.arrays[0];
  double trials = IsSimplex(shares) ? Sum(x.arrays[1]) : NAN;
  std::partial_sum(shares.begin(), shares.end(), y.begin());
  for (size_t k = y.size(); k-- > 0;) {
    y[k] = DrawBinomial(r, trials, shares[k] > 0 ? shares[k] / y[k] : 0);
    trials -= y[k];
  }
}

// Each row has length 1. Its squared diagonal is a beta, and the rest points anywhere.
void LkjCorrCholesky(Random& r, DrawArguments x, absl::Span<double> y) {
  const auto size = static_cast<int>(std::lround(std::sqrt(y.size())));
  std::ranges::fill(y, 0);
  for (int i = 0; i < size; ++i) {
    const absl::Span<double> row = y.subspan(i * size, i + 1);
    for (double& element : row) element = r.Normal();
    row[i] = i == 0 ? 1 : std::sqrt(2 * DrawGamma(r, Positive(x[0]) + (size - 1 - i) / 2.0));
    const double length = std::sqrt(std::inner_product(row.begin(), row.end(), row.begin(), 0.0));
    for (double& element : row) element /= length;
  }
}

using Table = std::map<absl::string_view, Generator>;
using Numeric = std::initializer_list<std::pair<absl::string_view, decltype(Generator::number)>>;

const Numeric kOfReals = {
    {"std_normal", [](Random& r, DrawArguments) { return r.Normal(); }},
    {"normal", [](Random& r, DrawArguments x) { return x[0] + Positive(x[1]) * r.Normal(); }},
    {"student_t",
     [](Random& r, DrawArguments x) { return x[1] + Positive(x[2]) * StudentT(r, x[0]); }},
    {"cauchy",
     [](Random& r, DrawArguments x) {
       return x[0] + Positive(x[1]) * std::tan(std::numbers::pi * (r.Uniform() - 0.5));
     }},
    {"logistic", [](Random& r, DrawArguments x) { return x[0] + Positive(x[1]) * Logistic(r); }},
    {"double_exponential",
     [](Random& r, DrawArguments x) { return x[0] + Positive(x[1]) * TwoExponentials(r, 0.5); }},
    {"skew_double_exponential",
     [](Random& r, DrawArguments x) { return x[0] + Positive(x[1]) * TwoExponentials(r, x[2]); }},
    {"gumbel", [](Random& r, DrawArguments x) { return x[0] + Positive(x[1]) * Gumbel(r); }},
    {"skew_normal",
     [](Random& r, DrawArguments x) { return x[0] + Positive(x[1]) * SkewNormal(r, x[2]); }},
    {"exp_mod_normal", ExpModNormal},
    {"von_mises", [](Random& r, DrawArguments x) { return x[0] + DrawVonMises(r, x[1]); }},
    {"uniform",
     [](Random& r, DrawArguments x) { return x[0] + Positive(x[1] - x[0]) * r.Uniform(); }},

    {"exponential", [](Random& r, DrawArguments x) { return r.Exponential() / Positive(x[0]); }},
    {"lognormal",
     [](Random& r, DrawArguments x) { return std::exp(x[0] + Positive(x[1]) * r.Normal()); }},
    {"gamma", [](Random& r, DrawArguments x) { return DrawGamma(r, x[0]) / Positive(x[1]); }},
    {"chi_square", [](Random& r, DrawArguments x) { return 2 * DrawGamma(r, x[0] / 2); }},
    {"inv_gamma", [](Random& r, DrawArguments x) { return Positive(x[1]) / DrawGamma(r, x[0]); }},
    {"inv_chi_square", [](Random& r, DrawArguments x) { return 0.5 / DrawGamma(r, x[0] / 2); }},
    {"scaled_inv_chi_square",
     [](Random& r, DrawArguments x) {
       return x[0] / 2 * x[1] * Positive(x[1]) / DrawGamma(r, x[0] / 2);
     }},
    {"loglogistic",
     [](Random& r, DrawArguments x) {
       return Positive(x[0]) * std::exp(Logistic(r) / Positive(x[1]));
     }},
    {"weibull",
     [](Random& r, DrawArguments x) {
       return Positive(x[1]) * std::exp(-Gumbel(r) / Positive(x[0]));
     }},
    {"frechet",
     [](Random& r, DrawArguments x) {
       return Positive(x[1]) * std::exp(Gumbel(r) / Positive(x[0]));
     }},
    {"rayleigh",
     [](Random& r, DrawArguments x) { return Positive(x[0]) * std::sqrt(2 * r.Exponential()); }},
    {"pareto",
     [](Random& r, DrawArguments x) {
       return Positive(x[0]) * std::exp(r.Exponential() / Positive(x[1]));
     }},
    {"pareto_type_2",
     [](Random& r, DrawArguments x) {
       return x[0] + Positive(x[1]) * std::expm1(r.Exponential() / Positive(x[2]));
     }},
    {"beta", [](Random& r, DrawArguments x) { return DrawBeta(r, x[0], x[1]); }},
    {"beta_proportion",
     [](Random& r, DrawArguments x) {
       return DrawBeta(r, x[0] * Positive(x[1]), (1 - x[0]) * x[1]);
     }},
};

const Numeric kOfWholes = {
    {"bernoulli", [](Random& r, DrawArguments x) { return DrawBinomial(r, 1, x[0]); }},
    {"bernoulli_logit",
     [](Random& r, DrawArguments x) { return DrawBinomial(r, 1, Sigmoid(x[0])); }},
    {"binomial", [](Random& r, DrawArguments x) { return DrawBinomial(r, x[0], x[1]); }},
    {"binomial_logit",
     [](Random& r, DrawArguments x) { return DrawBinomial(r, x[0], Sigmoid(x[1])); }},
    {"beta_binomial",
     [](Random& r, DrawArguments x) { return DrawBinomial(r, x[0], DrawBeta(r, x[1], x[2])); }},
    {"poisson", [](Random& r, DrawArguments x) { return DrawPoisson(r, x[0]); }},
    {"poisson_log", [](Random& r, DrawArguments x) { return DrawPoisson(r, std::exp(x[0])); }},
    {"neg_binomial",
     [](Random& r, DrawArguments x) { return NegativeBinomial(r, x[0] / Positive(x[1]), x[0]); }},
    {"neg_binomial_2", [](Random& r, DrawArguments x) { return NegativeBinomial(r, x[0], x[1]); }},
    {"neg_binomial_2_log",
     [](Random& r, DrawArguments x) { return NegativeBinomial(r, std::exp(x[0]), x[1]); }},
    {"categorical", Categorical},
    {"categorical_logit", CategoricalLogit},
    {"ordered_logistic",
     [](Random& r, DrawArguments x) { return CutsBelow(x[0] + Logistic(r), x.arrays[1]); }},
    {"ordered_probit",
     [](Random& r, DrawArguments x) { return CutsBelow(x[0] + r.Normal(), x.arrays[1]); }},
};

Table AllGenerators() {
  Table table = {
      {"multi_normal", {.array = MultiNormalCholesky, .last_through = "cholesky"}},
      {"multi_normal_cholesky", {.array = MultiNormalCholesky}},
      {"dirichlet", {.array = Dirichlet}},
      {"multinomial", {.support = kWhole, .array = Multinomial, .needs_observation = true}},
      {"lkj_corr_cholesky", {.array = LkjCorrCholesky, .needs_observation = true}},
  };
  for (const auto& [name, number] : kOfReals) table[name] = {kReal, number};
  for (const auto& [name, number] : kOfWholes) table[name] = {kWhole, number};
  return table;
}

}  // namespace

const Generator* FindGenerator(absl::string_view distribution) {
  static const Table* const table = new Table(AllGenerators());
  const auto found = table->find(distribution);
  return found == table->end() ? nullptr : &found->second;
}

}  // namespace gradport::inference
