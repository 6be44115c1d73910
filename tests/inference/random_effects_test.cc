#include "core/inference/random_effects.h"

#include <gmock/gmock.h>

#include "core/language/parser.h"

namespace gradport::inference {
namespace {

std::set<std::string> EffectsOf(const std::string& lines) {
  const std::string declarations =
      "data y, x, g, B, D, S; param b[9], c[3], lambda[2], mu, tau, sigma\n";
  return RandomEffects(Parse(declarations + lines).value());
}

TEST(RandomEffects, AreFoundHoweverTheirScaleIsWritten) {
  for (const char* lines : {
           "b ~ normal(0, tau); y ~ normal(b[g], sigma)",
           "b ~ std_normal(); y ~ normal(tau * b[g], sigma)",
           "b ~ std_normal(); y ~ normal(B @ (tau * b), sigma)",
           "b ~ std_normal(); y ~ normal(tau * (B @ b), sigma)",
           "b[1:] - b[:-1] ~ normal(0, tau); y ~ normal(B @ b, sigma)",
           "D @ b ~ normal(0, tau); y ~ normal(B @ b, sigma)",
           "target += normal_lpdf(D @ b, 0, tau); y ~ normal(B @ b, sigma)",
           "target += 3 * log(tau) - tau / 2 * (b @ S @ b); y ~ normal(B @ b, sigma)",
           "target += -0.5 * sum((D @ b / tau)**2) - 7 * log(tau); y ~ normal(B @ b, sigma)",
           "target += -exp(lambda[0]) * sum(square(b[1:] - b[:-1])); y ~ normal(B @ b, sigma)",
       }) {
    EXPECT_THAT(EffectsOf(lines), testing::ElementsAre("b")) << lines;
  }
}

TEST(RandomEffects, AreNotCoefficientsWithAFixedPriorOrPenalty) {
  for (const char* lines : {
           "b ~ normal(0, 5); y ~ normal(mu + B @ b, sigma)",
           "y - B @ b ~ normal(0, sigma)",
           "b ~ normal(0, 5); target += -sum((y - B @ b)**2) / (2 * sigma**2)",
           "target += -2 * (b @ S @ b); y ~ normal(B @ b, sigma)",
           "b ~ std_normal(); c ~ std_normal(); y ~ normal(tanh(B @ b) @ c, sigma)",
           "y ~ normal(tau * b[g]**2, sigma)",
       }) {
    EXPECT_THAT(EffectsOf(lines), testing::IsEmpty()) << lines;
  }
}

}  // namespace
}  // namespace gradport::inference
