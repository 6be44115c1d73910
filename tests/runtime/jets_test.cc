// The functions whose derivatives come from jets. Laplace's approximation needs three.

#include "core/autodiff/autodiff.h"
#include "tests/runtime/agreement.h"

namespace gradport {
namespace {

struct JetCase {
  const char* op;
  std::vector<std::vector<double>> arguments;
};

const JetCase kJetCases[] = {
    {"beta_tail", {{0.2, 3, 40, 0.7}, {5, 0.3, 7, 2}, {0.6, 0.9, 0.5, 0.02}}},
    {"bessel_series", {{0, 1.5, 20, 3}, {0.3, 9, 300, 0.01}}},
    {"debye_series", {{0.02, 0.01, 0.015, 0.002}, {0.1, 0.5, 0.9, 0.3}}},
};

// Each second derivative's slope along a direction, and its central difference.
TEST(Jets, ThirdDerivativesAreTheSlopesOfTheSecond) {
  Problem p;
  std::vector<Value> thirds;
  for (const auto& [op, arguments] : kJetCases) {
    std::vector<Value> xs;
    for (const std::vector<double>& numbers : arguments) {
      const std::string name = absl::StrCat(op, xs.size());
      xs.push_back(p.Data(name, {4}));
      p.arrays[name] = MakeArray({4}, numbers);
    }
    std::vector<Value> operands = xs;
    operands.resize(2 * xs.size(), FullLike(xs[0], 0));
    const auto by = [&](Value y, size_t k) { return Jvp({y}, {xs[k]}, {FullLike(xs[k], 1)})[0]; };
    const Value y = Map(op, operands);
    for (size_t i = 0; i < xs.size(); ++i) {
      for (size_t j = i; j < xs.size(); ++j) {
        const Value second = by(by(y, i), j);
        for (size_t k = 0; k < xs.size(); ++k) {
          constexpr double kStep = 1e-5;
          const auto at = [&](double step) {
            reference::Arrays moved = p.arrays;
            for (double& x : moved[absl::StrCat(op, k)].mutable_elements<double>()) x += step;
            return reference::InterpretAsDoubles(second, moved);
          };
          const std::vector<double> ahead = at(kStep), behind = at(-kStep);
          const std::vector<double> third = reference::InterpretAsDoubles(by(second, k), p.arrays);
          for (size_t n = 0; n < third.size(); ++n) {
            EXPECT_NEAR(third[n], (ahead[n] - behind[n]) / (2 * kStep),
                        1e-6 * std::abs(third[n]) + 1e-9)
                << op << " by " << i << j << k << " at " << n;
          }
        }
        if (j == xs.size() - 1) thirds.push_back(by(second, j));
      }
    }
  }
  ExpectAgreement(thirds, p, {});
}

}  // namespace
}  // namespace gradport
