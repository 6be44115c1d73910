#include "server/ranks/worker.h"

#include <new>

#include "core/base/status.h"
#include "core/graph/error.h"
#include "core/graph/traverse.h"
#include "server/ranks/graph_message.h"
#include "server/ranks/link.h"
#include "server/tenants/array_file.h"

namespace gradport::ranks {

wire::Reply Worker::Answer(const wire::Request& request) {
  wire::Reply reply;
  absl::Status status;
  try {
    status = Do(request, reply);
  } catch (const GraphError& error) {
    status = error.status;
  } catch (const std::bad_alloc&) {
    status = absl::ResourceExhaustedError("it is out of host memory");
  }
  if (status.ok() && reply.ByteSizeLong() > Link::kLongestMessage)
    status = absl::ResourceExhaustedError("its results take over 2 GB, which is too much to send");
  // That ends the process if the device is lost.
  if (absl::IsInternal(status)) device_.Responds();
  if (!status.ok()) reply.Clear();
  reply.set_code(static_cast<int>(status.code()));
  reply.set_message(std::string(status.message()));
  return reply;
}

Explanation Worker::Explain(uint64_t program) const {
  return Find<const Program>(program)->executable->explanation();
}

absl::Status Worker::Do(const wire::Request& request, wire::Reply& reply) {
  const uint64_t id = request.object();
  switch (request.kind_case()) {
    case wire::Request::kRun:
      return Run(*Find<const Program>(id), request.run(), reply);
    case wire::Request::kCompile:
      return Compile(id, request.compile(), reply);
    case wire::Request::kWrite:
      return Write(id, request.write());
    case wire::Request::kReadFile:
      return ReadFile(id, request.read_file());
    case wire::Request::kDownload:
      return DownloadChunk(device_, *Find<const DeviceArray>(id),
                           static_cast<Order>(request.download().order()),
                           request.download().offset(), [&](absl::string_view bytes) {
                             reply.add_arrays(bytes.data(), bytes.size());
                             return absl::OkStatus();
                           });
    case wire::Request::kRelease:
      Release(id);
      return absl::OkStatus();
    case wire::Request::kDescribe:
      reply.set_host(host_);
      reply.set_device(device_.info().name);
      reply.set_device_bytes(device_.usage().bytes);
      reply.set_peak_device_bytes(device_.usage().peak_bytes);
      return absl::OkStatus();
    case wire::Request::kCancel:
    case wire::Request::kStop:
    case wire::Request::KIND_NOT_SET:
      break;
  }
  return absl::InternalError("a rank got a request that it does not know");
}

absl::Status Worker::Write(uint64_t id, const wire::Request::Write& request) {
  std::shared_ptr<ArrayWriter> writer = Find<ArrayWriter>(id);
  if (writer == nullptr) {
    GP_ASSIGN_OR_RETURN(
        ArrayWriter made,
        ArrayWriter::Create(device_, FromMessage(request.type()),
                            static_cast<Order>(request.order()),
                            {.narrow = true, .supplied = static_cast<Form>(request.form())}));
    writer = std::make_shared<ArrayWriter>(std::move(made));
    Put(id, writer);
  }
  GP_RETURN_IF_ERROR(writer->Append(request.data()));
  if (!request.last()) return absl::OkStatus();
  GP_ASSIGN_OR_RETURN(const DeviceArrayPtr array, writer->Finish());
  Put(id, array);
  return absl::OkStatus();
}

absl::Status Worker::ReadFile(uint64_t id, const wire::Request::ReadFile& request) {
  const ArrayFile file = {.path = request.path(),
                          .offset = request.offset(),
                          .type = FromMessage(request.type()),
                          .order = static_cast<Order>(request.order()),
                          .form = static_cast<Form>(request.form())};
  Shape shape = file.type.shape;
  shape[0] = request.rows();
  GP_ASSIGN_OR_RETURN(const DeviceArrayPtr array,
                      UploadRows(device_, file, request.first_row(), shape));
  Put(id, array);
  return absl::OkStatus();
}

absl::Status Worker::Compile(uint64_t id, const wire::Request::Compile& request,
                             wire::Reply& reply) {
  const auto [graph, roots] = FromMessage(request.graph());
  absl::flat_hash_map<std::string, Value> inputs;
  for (const Value node : TopologicalOrder(roots)) {
    if (node->kind == Kind::kInput && !node->fixed) inputs[node->as<InputInfo>().name] = node;
  }
  auto program = std::make_shared<Program>();
  Signature signature;
  for (int k = 0; k < request.arguments_size(); ++k) {
    const Value input = inputs[request.arguments(k)];
    if (!input) continue;
    signature.arguments.push_back({input});
    program->arguments.emplace_back(k, input.type());
  }
  for (int k = 0; k < request.kept_arguments_size(); ++k) {
    const Value input = inputs[request.kept_arguments(k)];
    if (!input) continue;
    signature.arguments.push_back({input, /*resident=*/true});
    program->kept_arguments.push_back(k);
  }
  for (size_t k = 0; k < roots.size(); ++k)
    signature.results.push_back({roots[k], k + request.kept_results() >= roots.size()});
  DataArrays data;
  for (const auto& [name, array] : request.data()) data[name] = Find<const DeviceArray>(array);

  const PlanOptions options = {static_cast<Schedule>(request.schedule()),
                               static_cast<ScatterStrategy>(request.scatter())};
  GP_ASSIGN_OR_RETURN(program->executable, Executable::Compile(device_, signature, data, options));
  reply.set_has_plain_form(program->executable->has_plain_form());
  reply.set_repeatable(program->executable->explanation().repeatable);
  Put(id, std::shared_ptr<const Program>(std::move(program)));
  return absl::OkStatus();
}

absl::Status Worker::Run(const Program& program, const wire::Request::Run& request,
                         wire::Reply& reply) {
  std::vector<Argument> arguments;
  arguments.reserve(program.arguments.size() + program.kept_arguments.size());
  for (const auto& [k, type] : program.arguments)
    arguments.emplace_back(HostView{type, request.arguments(k)});
  for (const int k : program.kept_arguments)
    arguments.emplace_back(Find<const DeviceArray>(request.kept_arguments(k)));
  RunTimes times;
  GP_ASSIGN_OR_RETURN(std::vector<Result> results,
                      program.executable->Run(arguments, request.timed() ? &times : nullptr,
                                              static_cast<Guard>(request.guard())));
  auto kept = request.kept_results().begin();
  for (Result& result : results) {
    if (auto* host = std::get_if<HostArray>(&result)) {
      reply.add_arrays(std::move(host->bytes));
    } else {
      Put(*kept++, std::get<DeviceArrayPtr>(result));
    }
  }
  if (request.timed()) times.each_kernel.resize(program.executable->explanation().kernels.size());
  reply.mutable_kernel_seconds()->Assign(times.each_kernel.begin(), times.each_kernel.end());
  return absl::OkStatus();
}

template <typename T>
std::shared_ptr<T> Worker::Find(uint64_t id) const {
  const std::lock_guard lock(mutex_);
  const auto found = objects_.find(id);
  return found == objects_.end() ? nullptr : std::get<std::shared_ptr<T>>(found->second);
}

// In both of these, what was there is destroyed outside the lock.
void Worker::Put(uint64_t id, Object object) {
  const std::lock_guard lock(mutex_);
  objects_[id].swap(object);
}

void Worker::Release(uint64_t id) {
  std::unique_lock lock(mutex_);
  const auto doomed = objects_.extract(id);
  lock.unlock();
}

}  // namespace gradport::ranks
