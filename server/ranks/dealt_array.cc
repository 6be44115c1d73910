#include "server/ranks/dealt_array.h"

#include <string>
#include <utility>
#include <vector>

#include "core/base/interrupt.h"
#include "core/base/status.h"
#include "server/ranks/graph_message.h"

namespace gradport::ranks {

absl::StatusOr<DealtArray::Ptr> DealtArray::Write(const Team& team, const ArrayType& type,
                                                  const Split& split, Order order, Form form,
                                                  ByteSource source) {
  constexpr int64_t kChunkBytes = 1 << 20;
  auto array = std::make_shared<const DealtArray>(team, type, split);
  // An array with no split is written as if it were all the first rank's, and sent to all.
  std::vector<std::string> waiting(split ? team.ranks() : 1);
  const auto send = [&](int rank, bool last) {
    wire::Request request = array->object_.NewRequest();
    wire::Request::Write& write = *request.mutable_write();
    *write.mutable_type() = ToMessage(split ? split->ShardType(type, rank) : type);
    write.set_order(static_cast<int>(order));
    write.set_form(static_cast<int>(form));
    write.set_data(std::exchange(waiting[rank], {}));
    write.set_last(last);
    GP_RETURN_IF_ERROR(InterruptScope::Check());
    return split ? team.AskOne(rank, std::move(request)).status()
                 : team.AskAll(std::move(request)).status();
  };

  const int64_t element_bytes = BitsOf(form, type.dtype) / 8;
  const int64_t total = Elements(type.shape) * element_bytes;
  std::optional<shards::ByteOwners> owners;
  if (split) owners.emplace(*split, type.shape, element_bytes, order == Order::kRowMajor);
  int64_t come = 0;
  GP_RETURN_IF_ERROR(source([&](absl::string_view bytes) {
    come += std::ssize(bytes);
    if (come > total)
      return Invalid(ToString(type), " takes ", total, " bytes, but at least ", come, " came");
    while (!bytes.empty()) {
      const int64_t most = std::min(std::ssize(bytes), kChunkBytes);
      const auto [rank, count] = owners ? owners->Next(most) : shards::ByteOwners::Stretch{0, most};
      waiting[rank].append(bytes.data(), count);
      bytes.remove_prefix(count);
      if (waiting[rank].size() >= kChunkBytes) GP_RETURN_IF_ERROR(send(rank, /*last=*/false));
    }
    return absl::OkStatus();
  }));
  if (come < total)
    return Invalid(ToString(type), " takes ", total, " bytes, but only ", come, " came");
  for (int rank = 0; rank < waiting.size(); ++rank) GP_RETURN_IF_ERROR(send(rank, /*last=*/true));
  return array;
}

absl::StatusOr<DealtArray::Ptr> DealtArray::Read(const Team& team, const ArrayFile& file,
                                                 const shards::Split& split) {
  auto array = std::make_shared<const DealtArray>(team, file.type, split);
  std::vector<wire::Request> requests;
  int64_t first_row = 0;
  for (int rank = 0; rank < team.ranks(); ++rank) {
    wire::Request::ReadFile& read =
        *requests.emplace_back(array->object_.NewRequest()).mutable_read_file();
    read.set_path(file.path);
    read.set_offset(file.offset);
    *read.mutable_type() = ToMessage(file.type);
    read.set_order(static_cast<int>(file.order));
    read.set_form(static_cast<int>(file.form));
    read.set_first_row(first_row);
    read.set_rows(split.partition->CountOf(rank));
    first_row += read.rows();
  }
  GP_RETURN_IF_ERROR(team.AskEach(std::move(requests)).status());
  return array;
}

absl::Status DealtArray::Download(Order order, ByteSink consume) const {
  struct Reader {
    std::string chunk;
    size_t used = 0;
    int64_t offset = 0;  // Of the next chunk.
  };
  std::vector<Reader> readers(team_.ranks());
  shards::ByteOwners owners(split_.value(), type_.shape, ByteSize(type_.dtype),
                            order == Order::kRowMajor);
  for (int64_t left = type_.bytes(); left > 0;) {
    auto [rank, count] = owners.Next(left);
    left -= count;
    for (Reader& reader = readers[rank]; count > 0;) {
      if (reader.used == reader.chunk.size()) {
        wire::Request request = object_.NewRequest();
        request.mutable_download()->set_order(static_cast<int>(order));
        request.mutable_download()->set_offset(reader.offset);
        GP_ASSIGN_OR_RETURN(wire::Reply reply, team_.AskOne(rank, std::move(request)));
        reader = {.offset = reader.offset + std::ssize(reply.arrays(0))};
        reader.chunk = std::move(*reply.mutable_arrays(0));
      }
      const absl::string_view bytes = absl::string_view(reader.chunk).substr(reader.used, count);
      reader.used += bytes.size();
      count -= std::ssize(bytes);
      GP_RETURN_IF_ERROR(consume(bytes));
    }
  }
  return absl::OkStatus();
}

}  // namespace gradport::ranks
