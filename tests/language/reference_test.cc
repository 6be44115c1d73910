// docs/functions.md is written from the library's table. GRADPORT_UPDATE_DOCS=1 rewrites it.

#include <gtest/gtest.h>

#include <cstdlib>
#include <fstream>
#include <set>
#include <sstream>

#include "absl/strings/match.h"
#include "absl/strings/str_cat.h"
#include "absl/strings/str_replace.h"
#include "absl/strings/str_split.h"
#include "core/library/function.h"

namespace gradport {
namespace {

constexpr char kIntroduction[] = R"(# Functions

<!-- tests/language/reference_test.cc generates this page from the tables in core/library. -->

This page lists every function and distribution that a model can use. [The language](language.md) gives the
conventions, and [accuracy](accuracy.md) the measured errors.

An argument marked `?` may be left out. Arguments after `*` must be given by name, and the others may be.
A log density gives one value for each observation, and `y ~ name(...)` adds their sum to the target.

A distribution that lists `cdf`, `lcdf` and `lccdf` has these too. The normal's are shown.

- `normal_cdf(y, mu, sigma)` is P(Y <= y), and `normal_lcdf` its logarithm.
- `normal_lccdf(y, mu, sigma)` is log P(Y > y).
- `normal_linterval(lower, upper, mu, sigma)` is log P(lower < Y <= upper), for a value that is known
  only to lie between two limits. A limit may be infinite.
- `truncated_normal_lpdf(y, mu, sigma, lower?, upper?)` is the log density given that
  lower <= Y <= upper, and -inf outside, as in `y ~ truncated_normal(mu, sigma, lower=0)`.
)";

std::string Row(const Function& function) {
  const std::vector<std::string> names = absl::StrSplit(function.names, ", ");
  std::string others;
  for (size_t k = 1; k < names.size(); ++k)
    absl::StrAppend(&others, k > 1 ? ", " : "", "`", names[k], "`");
  const std::string stem = names[0].substr(0, names[0].rfind('_'));
  if (!function.event_ranks.empty() && FindFunction(stem + "_cdf") != nullptr)
    others = "`cdf`, `lcdf`, `lccdf`";
  const std::string forms =
      absl::StrReplaceAll(function.parameters, {{" | ", absl::StrCat(")`, `", names[0], "(")}});
  const std::string doc = absl::StrReplaceAll(function.doc, {{"|", "\\|"}});
  const bool plain = !absl::StrContains(doc, "`");
  return absl::StrCat("| `", names[0], "(", forms, ")` | ", others, " | ",
                      plain ? absl::StrReplaceAll(doc, {{"*", "\\*"}}) : doc, " |\n");
}

std::string Reference() {
  std::string text = kIntroduction;
  for (const FunctionGroup& group : Library()) {
    absl::StrAppend(&text, "\n## ", group.title,
                    "\n\n| Function | Other names | Meaning |\n|---|---|---|\n");
    for (const Function& function : group.functions) {
      const bool derived = function.names.ends_with("cdf") ||
                           function.names.ends_with("_linterval") ||
                           function.names.starts_with("truncated_");
      if (!derived) text += Row(function);
    }
  }
  return text;
}

TEST(FunctionReference, IsCurrent) {
  const std::string path = "docs/functions.md";
  // NOLINTNEXTLINE(concurrency-mt-unsafe)
  if (std::getenv("GRADPORT_UPDATE_DOCS") != nullptr) std::ofstream(path) << Reference();
  std::ostringstream saved;
  saved << std::ifstream(path).rdbuf();
  EXPECT_EQ(saved.str(), Reference()) << "run this test with GRADPORT_UPDATE_DOCS=1";
}

TEST(FunctionReference, NoNameIsTakenTwice) {
  std::set<std::string> seen = {"data",  "param", "input", "variable", "literal", "list",
                                "index", "slice", "none",  "ellipsis", "sample"};
  for (const FunctionGroup& group : Library()) {
    for (const Function& function : group.functions) {
      for (const absl::string_view name : absl::StrSplit(function.names, ", "))
        EXPECT_TRUE(seen.emplace(name).second) << name;
    }
  }
}

}  // namespace
}  // namespace gradport
