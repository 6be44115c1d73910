// Moves large arrays to and from the device, and releases handles.

#include <utility>

#include "core/base/status.h"
#include "server/base/hash.h"
#include "server/handlers/handlers.h"
#include "server/wire/array.h"
#include "server/wire/legend.h"
#include "server/wire/reverse_axes.h"
#include "server/wire/small_integers.h"

namespace gradport {

absl::Status HandleUpload(Tenant& tenant, absl::FunctionRef<bool(v1::ArrayChunk&)> read,
                          v1::Array& reply) {
  v1::ArrayChunk chunk;
  if (!read(chunk) || !chunk.has_header()) return Invalid("the first chunk needs a header");
  const v1::Array& header = chunk.header();
  if (!header.data().empty() || !header.values().empty() || !header.integers().empty() ||
      !header.handle().empty()) {
    return Invalid(
        "a header has only dtype, shape and order, and perhaps a legend; the elements go in the "
        "chunks' data");
  }
  GP_ASSIGN_OR_RETURN(const ArrayType type, ReadType(header));
  GP_ASSIGN_OR_RETURN(Legend legend, ReadLegend(header, tenant));
  GP_ASSIGN_OR_RETURN(Order order, ReadOrder(header.order()));
  if (!OrderMatters(type.shape)) order = Order::kRowMajor;

  GP_RETURN_IF_ERROR(tenant.limits.CheckArray(type.shape));
  GP_RETURN_IF_ERROR(tenant.MakeRoomForHandle());
  const SmallInteger* small = FindSmallInteger(header.dtype());
  const Intake intake = {.narrow = true, .supplied = small != nullptr ? small->form : Form::kPlain};
  GP_ASSIGN_OR_RETURN(ArrayWriter writer, ArrayWriter::Create(tenant.device, type, order, intake));
  // The same bytes are other numbers in int8 than in uint8.
  ContentHash hash(absl::StrCat(small != nullptr ? small->name : "", ToString(type),
                                order == Order::kRowMajor ? " rows" : " columns",
                                header.has_legend() ? HashOf("legend", header.legend()) : ""));
  while (true) {
    if (chunk.has_shared()) return Invalid("a chunk's shared bytes must lie in its lane's memory");
    GP_RETURN_IF_ERROR(CheckBytes(type.dtype, chunk.data()));
    GP_RETURN_IF_ERROR(writer.Append(chunk.data()));
    hash.Adopt(*chunk.mutable_data());
    if (!read(chunk)) break;
    if (chunk.has_header()) return Invalid("only the first chunk may have a header");
  }
  GP_ASSIGN_OR_RETURN(const DeviceArrayPtr array, writer.Finish());

  WriteType(type, reply);
  reply.set_handle(std::move(hash).Finish());
  tenant.arrays.Add(reply.handle(),
                    std::make_shared<const HeldArray>(HeldArray{array, std::move(legend)}));
  return absl::OkStatus();
}

absl::Status HandleDownload(Tenant& tenant, const v1::DownloadRequest& request,
                            absl::FunctionRef<bool(const v1::ArrayChunk&)> write) {
  constexpr int64_t kChunkBytes = 1 << 20;
  GP_ASSIGN_OR_RETURN(const DeviceArrayPtr array, tenant.FindArray(request.handle()));
  GP_ASSIGN_OR_RETURN(const Order order, ReadOrder(request.order()));

  v1::ArrayChunk chunk;
  WriteType(array->type, *chunk.mutable_header());
  chunk.mutable_header()->set_order(request.order());
  const auto send = [&](absl::string_view bytes) {
    chunk.set_data(bytes.data(), bytes.size());
    if (!write(chunk)) return absl::CancelledError("the client has gone");
    chunk.clear_header();
    return absl::OkStatus();
  };
  if (array->type.bytes() == 0) return send("");
  return Download(tenant.device, *array, order, kChunkBytes, send);
}

absl::Status Handle(Tenant& tenant, const v1::ReleaseRequest& request,
                    v1::ReleaseResponse& /*reply*/) {
  absl::Status status;
  for (const std::string& handle : request.handles()) {
    if (tenant.arrays.Release(handle) || tenant.models.Release(handle) ||
        tenant.tapes.Release(handle)) {
      continue;
    }
    status.Update(absl::NotFoundError(absl::StrCat("nothing has the handle '", handle, "'")));
  }
  return status;
}

}  // namespace gradport
