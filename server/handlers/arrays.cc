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
namespace {

using ReadChunk = absl::FunctionRef<bool(v1::ArrayChunk&)>;

struct Uploaded {
  HeldArray held;
  std::string handle;
};

// `what` is all that tells an array from others, apart from the bytes that are added.
ContentHash HashFor(absl::string_view what, const v1::Array& header, const Tenant& tenant) {
  return ContentHash(absl::StrCat(what,
                                  header.has_legend() ? HashOf("legend", header.legend()) : "",
                                  header.sharded() && tenant.ranks != nullptr ? " sharded" : ""));
}

absl::StatusOr<Uploaded> UploadChunks(Tenant& tenant, const v1::Array& header,
                                      v1::ArrayChunk& chunk, ReadChunk read) {
  GP_ASSIGN_OR_RETURN(const ArrayType type, ReadType(header));
  GP_ASSIGN_OR_RETURN(Legend legend, ReadLegend(header, tenant));
  GP_ASSIGN_OR_RETURN(Order order, ReadOrder(header.order()));
  if (!OrderMatters(type.shape)) order = Order::kRowMajor;
  GP_RETURN_IF_ERROR(tenant.limits.CheckArray(type.shape));
  const SmallInteger* small = FindSmallInteger(header.dtype());
  // The same bytes are other numbers in int8 than in uint8.
  ContentHash hash = HashFor(absl::StrCat(small != nullptr ? small->name : "", ToString(type),
                                          order == Order::kRowMajor ? " rows" : " columns"),
                             header, tenant);
  const auto chunks = [&](ByteSink append) {
    while (true) {
      if (chunk.has_shared())
        return Invalid("a chunk's shared bytes must lie in its local channel's memory");
      GP_RETURN_IF_ERROR(CheckBytes(type.dtype, chunk.data()));
      GP_RETURN_IF_ERROR(append(chunk.data()));
      hash.Adopt(*chunk.mutable_data());
      if (!read(chunk)) return absl::OkStatus();
      if (chunk.has_header()) return Invalid("only the first chunk may have a header");
    }
  };
  const Form form = small != nullptr ? small->form : Form::kPlain;
  GP_ASSIGN_OR_RETURN(DeviceArrayPtr array,
                      tenant.Upload(type, order, form, header.sharded(), chunks));
  return Uploaded{{std::move(array), std::move(legend)}, std::move(hash).Finish()};
}

// It puts the file's type in `header`, against which the legend is checked.
absl::StatusOr<Uploaded> UploadFile(Tenant& tenant, v1::Array& header) {
  GP_ASSIGN_OR_RETURN(const ArrayFile file, OpenArrayFile(tenant.limits.data_dir, header.file()));
  GP_RETURN_IF_ERROR(tenant.limits.CheckArray(file.type.shape));
  WriteType(file.type, header);
  Uploaded uploaded = {
      .handle = HashFor(absl::StrCat("file ", file.version, file.path), header, tenant).Finish()};
  GP_ASSIGN_OR_RETURN(uploaded.held.legend, ReadLegend(header, tenant));
  // Another copy would only be dropped, and there may be no room for it.
  absl::StatusOr<DeviceArrayPtr> array = tenant.FindArray(uploaded.handle);
  GP_ASSIGN_OR_RETURN(const bool sharded, tenant.Shards(file.type, header.sharded()));
  if (!array.ok())
    array =
        sharded ? tenant.ranks->Read(file) : UploadRows(tenant.device, file, 0, file.type.shape);
  GP_ASSIGN_OR_RETURN(uploaded.held.array, array);
  return uploaded;
}

}  // namespace

absl::Status HandleUpload(Tenant& tenant, ReadChunk read, v1::Array& reply) {
  v1::ArrayChunk chunk;
  if (!read(chunk) || !chunk.has_header()) return Invalid("the first chunk needs a header");
  v1::Array header = std::move(*chunk.mutable_header());
  if (!header.data().empty() || !header.values().empty() || !header.integers().empty() ||
      !header.handle().empty()) {
    return Invalid(
        "a header has only dtype, shape and order, and perhaps a legend; the elements go in the "
        "chunks' data");
  }
  const bool from_file = !header.file().empty();
  if (from_file && (!chunk.data().empty() || chunk.has_shared() || read(chunk)))
    return Invalid("an upload that names a file has no data, and no further chunks");
  GP_RETURN_IF_ERROR(tenant.MakeRoomForHandle());
  absl::StatusOr<Uploaded> uploaded =
      from_file ? UploadFile(tenant, header) : UploadChunks(tenant, header, chunk, read);
  if (!uploaded.ok())
    return from_file ? At(uploaded.status(), "file '", header.file(), "'") : uploaded.status();

  WriteType(uploaded->held.array->type, reply);
  reply.set_handle(uploaded->handle);
  tenant.arrays.Add(reply.handle(), std::make_shared<const HeldArray>(std::move(uploaded->held)));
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
