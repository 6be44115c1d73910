#include "server/ranks/mpi_ranks.h"

#include <algorithm>
#include <utility>

#include "core/base/status.h"
#include "core/graph/error.h"
#include "server/ranks/sharded_executable.h"

namespace gradport::ranks {
namespace {

struct DealtShards final : Shards {
  DealtShards(const Ranks& owner, DealtArray::Ptr dealt) : owner(owner), dealt(std::move(dealt)) {}

  const Ranks& ranks() const final { return owner; }
  absl::Status Download(Order order, ByteSink consume) const final {
    return dealt->Download(order, consume);
  }

  const Ranks& owner;
  const DealtArray::Ptr dealt;
};

class MpiRanks final : public TenantRanks {
 public:
  MpiRanks(Group& group, const std::string& tenant, Device& device)
      : team_(group, tenant, device) {}

  absl::StatusOr<DeviceArrayPtr> Upload(const ArrayType& type, Order order, Form supplied,
                                        ByteSource source) const final {
    return AsArray(type, DealtArray::Write(team_, type, ByRows(type), order, supplied, source));
  }

  absl::StatusOr<DeviceArrayPtr> Read(const ArrayFile& file) const final {
    return AsArray(file.type, DealtArray::Read(team_, file, ByRows(file.type)));
  }

  absl::StatusOr<std::vector<Member>> Describe() const final {
    wire::Request request;
    request.mutable_describe();
    GP_ASSIGN_OR_RETURN(const std::vector<wire::Reply> replies, team_.AskAll(request));
    std::vector<Member> members;
    members.reserve(replies.size());
    for (const wire::Reply& reply : replies) {
      members.push_back(
          {reply.host(), reply.device(), {reply.device_bytes(), reply.peak_device_bytes()}});
    }
    return members;
  }

  // NOLINTBEGIN(misc-no-recursion): an index that must be known is a smaller graph each time.
  absl::StatusOr<std::unique_ptr<Executable>> Compile(const Signature& signature,
                                                      const DataArrays& data,
                                                      const PlanOptions& options) const final {
    const std::vector<Value> results = ValuesOf(signature.results);
    const auto deal = [this](const DeviceArrayPtr& array, const DealtArray::Split& split) {
      return Deal(array, split);
    };
    return Catching([&] {
      const shards::CutGraph graph = shards::CutAtTotals(results, ShardingOf(data, options));
      if (graph.cuts.empty())
        return ValueOrThrow(Executable::Compile(team_.device(), signature, data, options));
      return CompileSharded(team_, signature, graph, data, deal, options);
    });
  }

  absl::Status RefuseCrossings(absl::Span<const Value> values, const DataArrays& data,
                               const PlanOptions& options) const final {
    const auto check = [&] {
      shards::RefuseCrossings(values, ShardingOf(data, options));
      return true;
    };
    return Catching(check).status();
  }

 private:
  // The copy of an array that the ranks have, for as long as a program reads it.
  struct Copy {
    std::weak_ptr<const DeviceArray> source;
    std::weak_ptr<const DealtArray> dealt;
  };

  shards::Sharding ShardingOf(const DataArrays& data, const PlanOptions& options) const {
    const auto evaluate = [this, &data, &options](Value value) {
      const auto executable = ValueOrThrow(Compile({.results = {{value}}}, data, options));
      return std::move(ValueOrThrow(RunFixed(*executable))[0]);
    };
    shards::Sharding sharding = {.ranks = team_.ranks(), .evaluate = evaluate};
    for (const auto& [name, array] : data) {
      if (array->shards != nullptr) sharding.names.insert(name);
    }
    return sharding;
  }
  // NOLINTEND(misc-no-recursion)

  shards::Split ByRows(const ArrayType& type) const {
    return {0, std::make_shared<shards::Partition>(
                   shards::Partition::Even(type.shape[0], team_.ranks()))};
  }

  absl::StatusOr<DeviceArrayPtr> AsArray(const ArrayType& type,
                                         const absl::StatusOr<DealtArray::Ptr>& dealt) const {
    GP_RETURN_IF_ERROR(dealt.status());
    return std::make_shared<const DeviceArray>(
        DeviceArray{.type = type, .shards = std::make_shared<DealtShards>(*this, *dealt)});
  }

  DealtArray::Ptr Deal(const DeviceArrayPtr& array, const DealtArray::Split& split) const {
    const auto* own = dynamic_cast<const DealtShards*>(array->shards.get());
    if (own != nullptr && own->dealt->split() == split) return own->dealt;
    if (DealtArray::Ptr known = FindCopy(array, split)) return known;
    const auto download = [&](ByteSink append) {
      return Download(team_.device(), *array, Order::kRowMajor, kMaxElements, append);
    };
    DealtArray::Ptr dealt = ValueOrThrow(
        DealtArray::Write(team_, array->type, split, Order::kRowMajor, Form::kPlain, download));
    const std::lock_guard lock(mutex_);
    std::erase_if(copies_, [](const Copy& copy) { return copy.dealt.expired(); });
    copies_.push_back({array, dealt});
    return dealt;
  }

  DealtArray::Ptr FindCopy(const DeviceArrayPtr& array, const DealtArray::Split& split) const {
    std::unique_lock lock(mutex_);
    const std::vector<Copy> copies = copies_;
    lock.unlock();  // Letting go of a copy may call the ranks.
    for (const Copy& copy : copies) {
      DealtArray::Ptr dealt = copy.dealt.lock();
      if (dealt != nullptr && copy.source.lock() == array && dealt->split() == split) return dealt;
    }
    return nullptr;
  }

  const Team team_;
  mutable std::mutex mutex_;
  mutable std::vector<Copy> copies_;
};

}  // namespace

MakeRanks RanksOf(Group& group) {
  return [&group](const std::string& tenant, Device& device, std::function<bool()> evict) {
    group.AddTenant(tenant, std::move(evict));
    return std::make_unique<MpiRanks>(group, tenant, device);
  };
}

}  // namespace gradport::ranks
