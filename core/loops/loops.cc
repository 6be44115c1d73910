#include "core/loops/loops.h"

namespace gradport {
namespace {

void AddBounds(const Range& range, std::vector<Expr>& roots) {
  roots.insert(roots.end(), {range.begin, range.end, range.step});
}

void Walk(const Block& block, std::vector<const Loop*>& around,
          absl::FunctionRef<void(const Assign&, absl::Span<const Loop* const>)> visit) {
  for (const Statement& statement : block) {
    if (const auto* assign = statement.as<Assign>()) visit(*assign, around);
    const auto* loop = statement.as<Loop>();
    if (loop != nullptr) around.push_back(loop);
    if (const Block* body = statement.body()) Walk(*body, around, visit);
    if (loop != nullptr) around.pop_back();
  }
}

}  // namespace

const Block* Statement::body() const {
  if (const auto* loop = as<Loop>()) return &loop->body;
  const auto* branch = as<Branch>();
  return branch != nullptr ? &branch->body : nullptr;
}

std::vector<Expr> RootsOf(const Assign& assign) {
  std::vector<Expr> roots(assign.destination->operands.begin(), assign.destination->operands.end());
  roots.insert(roots.end(), {assign.value, assign.guard});
  for (const Range& range : assign.loops) AddBounds(range, roots);
  std::erase(roots, nullptr);
  return roots;
}

std::vector<Expr> RootsOf(const Statement& statement) {
  if (const auto* assign = statement.as<Assign>()) return RootsOf(*assign);
  std::vector<Expr> roots;
  if (const auto* let = statement.as<Let>()) roots.push_back(let->initial);
  if (const auto* loop = statement.as<Loop>()) AddBounds(loop->range, roots);
  if (const auto* branch = statement.as<Branch>()) roots.push_back(branch->test);
  std::erase(roots, nullptr);
  return roots;
}

void ForEachAssign(const Block& block,
                   absl::FunctionRef<void(const Assign&, absl::Span<const Loop* const>)> visit) {
  std::vector<const Loop*> around;
  Walk(block, around, visit);
}

int64_t IterationsOf(const Ranges& loops, AxisSet axes) {
  int64_t iterations = 1;
  for (const Range& range : loops) {
    if ((axes & range.bit()) != 0) iterations *= range.extent;
  }
  return iterations;
}

}  // namespace gradport
