// Times one workload from the C++ client, on a stream.
//
// usage: bench_driver ADDRESS < JOB. Prints JSON. workloads.py writes the job.
#include <fcntl.h>
#include <sys/mman.h>
#include <unistd.h>

#include <chrono>
#include <iostream>
#include <nlohmann/json.hpp>
#include <string>
#include <vector>

#include "core/base/status.h"
#include "gradport/client.h"
#include "tests/bench/median.h"

namespace gradport::client {
namespace {

using Json = nlohmann::json;

constexpr int kMinCalls = 10;

class Stopwatch {
 public:
  double seconds() const { return std::chrono::duration<double>(Clock::now() - start_).count(); }

 private:
  using Clock = std::chrono::steady_clock;
  Clock::time_point start_ = Clock::now();
};

// The mapping lasts as long as the process.
template <Element T>
absl::StatusOr<Array> MapFile(const std::string& path, const Shape& shape) {
  size_t count = 1;
  for (const int64_t size : shape) count *= size;
  const int file = open(path.c_str(), O_RDONLY);
  if (file < 0) return absl::ErrnoToStatus(errno, path);
  const void* elements =
      mmap(nullptr, count * sizeof(T), PROT_READ, MAP_PRIVATE | MAP_POPULATE, file, 0);
  if (elements == MAP_FAILED) return absl::ErrnoToStatus(errno, path);
  close(file);
  return Array::Borrow(absl::MakeConstSpan(static_cast<const T*>(elements), count), shape);
}

absl::StatusOr<NamedArrays> MapFiles(const Json& files) {
  NamedArrays arrays;
  for (const auto& [name, file] : files.items()) {
    const auto map = file.at("dtype") == "int32" ? MapFile<int32_t> : MapFile<double>;
    GP_ASSIGN_OR_RETURN(arrays[name], map(file.at("path"), file.at("shape").get<Shape>()));
  }
  return arrays;
}

Json Numbers(const Reply& reply) {
  Json numbers = {{"value", reply.value.elements<double>()}};
  for (const auto& [name, gradient] : reply.gradient) {
    numbers["gradient"][name] = gradient.elements<double>();
  }
  return numbers;
}

// From parameters in this process's memory to a value and gradient in it.
absl::StatusOr<double> TimeCalls(Stream& stream, const Request& request, double duration) {
  std::vector<double> seconds;
  for (const Stopwatch all; seconds.size() < kMinCalls || all.seconds() < duration;) {
    const Stopwatch call;
    GP_RETURN_IF_ERROR(stream.Evaluate(request).status());
    seconds.push_back(call.seconds());
  }
  return Median(seconds);
}

// In calls of their own, since reading the device's clock takes time.
absl::Status TimeKernels(const Model& model, Stream& stream, Request request, Json& result) {
  GP_ASSIGN_OR_RETURN(const Explanation plan, model.Explain(request));
  request.time_kernels = true;
  std::vector<double> totals;
  std::vector<std::vector<double>> each(plan.kernels.size());
  for (int call = 0; call < kMinCalls; ++call) {
    GP_ASSIGN_OR_RETURN(const Reply reply, stream.Evaluate(request));
    totals.push_back(reply.kernel_seconds);
    for (size_t i = 0; i < each.size(); ++i) each[i].push_back(reply.each_kernel_seconds.at(i));
  }
  result["kernel_ms"] = 1e3 * Median(totals);
  result["passes"] = plan.passes;
  result["notes"] = plan.notes;
  for (size_t i = 0; i < each.size(); ++i) {
    const Explanation::Kernel& kernel = plan.kernels[i];
    result["kernels"].push_back({{"name", kernel.name},
                                 {"groups", kernel.groups},
                                 {"group_size", kernel.group_size},
                                 {"ms", 1e3 * Median(each[i])}});
  }
  return absl::OkStatus();
}

absl::StatusOr<Json> Run(const std::string& address, const Json& job) {
  GP_ASSIGN_OR_RETURN(const Client client, Client::Connect(address));
  Definition definition{.source = job.at("text").get<std::string>()};
  GP_ASSIGN_OR_RETURN(definition.data, MapFiles(job.at("data")));
  Request request{.batched = job.at("batched").get<std::vector<std::string>>(), .gradient = true};
  GP_ASSIGN_OR_RETURN(request.inputs, MapFiles(job.at("parameters")));

  Json result;
  const Stopwatch upload;
  for (auto& [name, array] : definition.data) {
    GP_ASSIGN_OR_RETURN(array, client.Upload(array));
  }
  result["upload_s"] = upload.seconds();

  const Stopwatch first_call;
  GP_ASSIGN_OR_RETURN(const Model model, client.Compile(definition));
  Stream stream = model.OpenStream();
  GP_ASSIGN_OR_RETURN(const Reply first, stream.Evaluate(request));
  result["first_s"] = first_call.seconds();
  if (!first.failures.empty()) return absl::InternalError(first.failures[0].message);

  GP_ASSIGN_OR_RETURN(const double seconds, TimeCalls(stream, request, job.at("seconds")));
  result["ms"] = 1e3 * seconds;
  GP_RETURN_IF_ERROR(TimeKernels(model, stream, request, result));

  GP_ASSIGN_OR_RETURN(const Reply last, stream.Evaluate(request));
  result["numbers"] = Numbers(last);
  if (last.repeatable && result["numbers"] != Numbers(first)) {
    return absl::InternalError("the first call and the last gave different numbers");
  }
  GP_ASSIGN_OR_RETURN(const ServerInfo info, client.Info());
  result["device"] = info.device.name;
  result["peak_bytes"] = info.usage.peak_device_bytes;
  return result;
}

}  // namespace
}  // namespace gradport::client

int main(int argc, char** argv) {
  if (argc != 2) {
    std::cerr << "usage: bench_driver ADDRESS < JOB\n";
    return 2;
  }
  const auto result = gradport::client::Run(argv[1], nlohmann::json::parse(std::cin));
  const absl::Status& status = result.status();
  const bool refused = absl::IsInvalidArgument(status) || absl::IsUnimplemented(status) ||
                       absl::IsResourceExhausted(status);
  std::cout << (result.ok() ? *result
                            : nlohmann::json{
                                  {refused ? "refused" : "error", std::string(status.message())}});
  return 0;
}
