#include "core/codegen/sources.h"

#include <algorithm>
#include <map>
#include <set>
#include <vector>

#include "absl/strings/ascii.h"
#include "absl/strings/match.h"
#include "absl/strings/str_cat.h"
#include "absl/strings/str_join.h"
#include "absl/strings/str_replace.h"
#include "absl/strings/strip.h"

namespace gradport {
namespace {

constexpr absl::string_view kPrefix = "gp_";
constexpr absl::string_view kVectorSuffix = "_8";

// The vector form of a function that may branch.
std::string LaneByLane(absl::string_view name, absl::string_view file) {
  const size_t open = file.find(absl::StrCat(" gp_", name, "("));
  const absl::string_view type = absl::EndsWith(file.substr(0, open), "long") ? "long" : "double";
  const absl::string_view signature = file.substr(open, file.find(')', open) - open);
  std::vector<std::string> parameters, arguments;
  std::string unpack;
  for (int k = 0; k <= std::ranges::count(signature, ','); ++k) {
    parameters.push_back(absl::StrCat(type, "8 v", k));
    arguments.push_back(absl::StrCat("x", k, "[lane]"));
    absl::StrAppend(&unpack, "  ", type, " x", k, "[8];\n  vstore8(v", k, ", 0, x", k, ");\n");
  }
  return absl::StrCat(
      type, "8 gp_", name, kVectorSuffix, "(", absl::StrJoin(parameters, ", "), ") {\n", unpack,
      "#pragma unroll 1\n  for (int lane = 0; lane < 8; ++lane) x0[lane] = gp_", name, "(",
      absl::StrJoin(arguments, ", "), ");\n  return vload8(0, x0);\n}\n");
}

std::string Definition(absl::string_view name) {
  const bool vector = absl::ConsumeSuffix(&name, kVectorSuffix);
  const absl::string_view file = OpenClFile(absl::StrCat("functions/", name, ".cl"));
  if (!absl::StrContains(file, absl::StrCat("real gp_", name, "("))) {
    return vector ? LaneByLane(name, file) : std::string(file);
  }
  const absl::string_view lanes = vector ? "8\n" : "\n";
  return absl::StrCat("#define real double", lanes, "#define as_real as_double", lanes,
                      "#define as_bits as_long", lanes,
                      vector ? WithVectorCalls(file) : std::string(file),
                      "#undef real\n#undef as_real\n#undef as_bits\n");
}

void Define(const std::set<std::string>& names, std::set<std::string>& defined, std::string& out) {
  for (const std::string& name : names) {
    if (!defined.insert(name).second) continue;
    const std::string definition = Definition(name);
    Define(CalledFunctions(definition), defined, out);
    absl::StrAppend(&out, "\n", definition);
  }
}

}  // namespace

absl::string_view OpenClFile(absl::string_view path) {
  static const auto* const files = new std::map<absl::string_view, absl::string_view>{
#include "opencl_files.inc"
  };
  return files->at(path);
}

std::set<std::string> CalledFunctions(absl::string_view code) {
  std::set<std::string> names;
  for (size_t at = code.find(kPrefix); at != absl::string_view::npos; at = code.find(kPrefix, at)) {
    const size_t start = at += kPrefix.size();
    while (at < code.size() && (absl::ascii_isalnum(code[at]) || code[at] == '_')) ++at;
    if (at < code.size() && code[at] == '(') names.emplace(code.substr(start, at - start));
  }
  return names;
}

std::string DefinitionsOf(const std::set<std::string>& names) {
  std::set<std::string> defined;
  std::string definitions;
  Define(names, defined, definitions);
  if (!defined.contains("jet_variable")) return definitions;
  const bool wide = absl::StrContains(definitions, "gp_third_derivative");
  return (wide ? "#define WIDE_JETS\ntypedef double8 jet;\n" : "typedef double4 jet;\n") +
         definitions;
}

std::string WithVectorCalls(absl::string_view code) {
  std::map<std::string, std::string> calls;
  for (const std::string& name : CalledFunctions(code)) {
    calls.emplace(absl::StrCat(kPrefix, name, "("),
                  absl::StrCat(kPrefix, name, kVectorSuffix, "("));
  }
  return absl::StrReplaceAll(code, calls);
}

}  // namespace gradport
