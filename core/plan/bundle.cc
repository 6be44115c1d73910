#include "core/plan/bundle.h"

#include <algorithm>

#include "absl/algorithm/container.h"
#include "absl/strings/str_cat.h"
#include "absl/strings/str_join.h"
#include "core/plan/nest.h"

namespace gradport {

std::string Describe(const Buffer& buffer) {
  const Value node = buffer.node;
  absl::string_view what = buffer.role == Buffer::Role::kResult ? "result" : "array";
  if (node->kind == Kind::kReduce) what = Name(node->as<Reduction>().op);
  if (node->kind == Kind::kScatterAdd) what = "scatter-add";
  return absl::StrCat(buffer.is_partial() ? "partial " : "", what,
                      node.rank() ? ToString(node.shape()) : "");
}

void Bundle::Usage::Add(const Stage& stage, const Plan& plan) {
  has_rows |= stage.per_row;
  if (stage.holds()) (stage.per_row ? per_row : once) += Elements(stage.shape);
  if (stage.accumulates()) accumulators += IterationsOf(stage.own, ~stage.reduced);
  if (stage.mode == Assign::Mode::kScatter && plan.device.gpu_schedule)
    once += plan.buffers[stage.buffer].node.elements();
}

bool Bundle::Usage::Fits(const DeviceFacts& device) const {
  const int64_t most_once = has_rows ? kMaxHeldOnce : device.FitLocally(kMaxHeldWithoutRows);
  return resident <= kMaxResident && once <= most_once && per_row <= kMaxHeldEachRow &&
         accumulators <= kMaxKernelAccumulators;
}

bool Bundle::Suits(const Sink& sink) const {
  if (sinks_.empty()) return true;
  const Sink& first = *sinks_.front();
  return !sink.alone && !first.alone && (sink.rows == 0 || sink.parts == first.parts);
}

bool Bundle::Add(const Sink& sink) {
  const Plan& plan = builder_.plan();
  Usage usage = usage_;
  absl::flat_hash_set<Expr> written;
  int64_t new_code = 0, reused_code = 0;
  for (int number : sink.stages) {
    const Stage& stage = builder_.stage(number);
    const bool known = stages_.contains(number);
    if (!known) usage.Add(stage, plan);
    (known ? reused_code : new_code) +=
        stage.reduced != 0 && !stage.per_row ? kGroupReductionCode : kStageCode;
    // Stages with no loops of their own are written in one scope, and share their variables.
    for (Expr expr : Subexpressions(RootsOf(stage))) {
      if (stage.own.empty() && !written.insert(expr).second) continue;
      ++(known || (stage.own.empty() && written_.contains(expr)) ? reused_code : new_code);
    }
  }
  usage.resident += plan.buffers[sink.buffer].resident;
  for (int read : sink.awaits)
    usage.resident += !reads_.contains(read) && plan.buffers[read].resident;
  // A kernel of its own would have to repeat what the sink finds here.
  const bool too_long = code_ + new_code > kMaxCode && new_code > reused_code;
  if (!sinks_.empty() && (too_long || !usage.Fits(plan.device))) return false;
  code_ += new_code;
  usage_ = usage;
  written_.merge(written);
  sinks_.push_back(&sink);
  stages_.insert(sink.stages.begin(), sink.stages.end());
  reads_.insert(sink.stage_reads.begin(), sink.stage_reads.end());
  return true;
}

std::vector<Kernel> Bundle::Finish() const {
  constexpr size_t kMaxNamed = 8;
  std::vector<Kernel> kernels;
  std::vector<int> last_stages, writes;
  std::vector<std::string> names;
  int64_t rows = 0, parts = 1;
  for (const Sink* sink : sinks_) {
    kernels.insert(kernels.end(), sink->first.begin(), sink->first.end());
    if (sink->stages.empty()) continue;
    last_stages.push_back(sink->stages.back());
    rows = std::max(rows, sink->rows);
    parts = std::max(parts, sink->parts);
    if (absl::c_linear_search(writes, sink->buffer)) continue;
    writes.push_back(sink->buffer);
    if (names.size() < kMaxNamed) names.push_back(Describe(builder_.plan().buffers[sink->buffer]));
  }
  if (writes.size() > kMaxNamed) names.emplace_back("...");
  if (!writes.empty()) {
    kernels.push_back({Nest(builder_, last_stages, rows, parts, usage_.once + usage_.per_row),
                       {reads_.begin(), reads_.end()},
                       writes,
                       absl::StrJoin(names, ", ")});
  }
  for (const Sink* sink : sinks_)
    kernels.insert(kernels.end(), sink->then.begin(), sink->then.end());
  return kernels;
}

}  // namespace gradport
