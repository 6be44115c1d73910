#include "client/cpp/stream_call.h"

#include <grpcpp/generic/generic_stub.h>

#include <chrono>
#include <cstdlib>

#include "core/base/spin.h"

namespace gradport::client {
namespace {

// glibc gives freed memory back to the system, beyond twice the largest block that it has seen
// freed. Each call would then pay a page fault for every 4 KiB of its messages.
void LetMallocKeepMessages() {
  void* volatile block = std::malloc(size_t{16} << 20);
  std::free(block);
}

}  // namespace

StreamCall::StreamCall(Connection& connection)
    : context_(connection),
      stream_(
          grpc::TemplatedGenericStub<grpc::ByteBuffer, v1::EvaluateResponse>(connection.channel())
              .PrepareCall(&context_, "/gradport.v1.Gradport/EvaluateStream", &queue_)) {
  LetMallocKeepMessages();
  stream_->StartCall(this);
  started_ = Await();
}

StreamCall::~StreamCall() {
  context_.TryCancel();
  queue_.Shutdown();
  void* tag = nullptr;
  for (bool ok = false; queue_.Next(&tag, &ok);) {
  }
}

bool StreamCall::Exchange(const grpc::ByteBuffer& request, v1::EvaluateResponse& response) {
  if (!started_) return false;
  const auto start = std::chrono::steady_clock::now();
  stream_->Write(request, this);
  if (!Await()) return false;
  stream_->Read(&response, this);
  const bool answered = Await();
  brief_ = std::chrono::steady_clock::now() - start < kLongestSpin;
  return answered;
}

grpc::Status StreamCall::Finish() {
  grpc::Status status;
  stream_->Finish(&status, this);
  Await();
  return status;
}

bool StreamCall::Await() {
  void* tag = nullptr;
  bool ok = false;
  const auto completed = [&] {
    return queue_.AsyncNext(&tag, &ok, gpr_inf_past(GPR_CLOCK_MONOTONIC)) ==
           grpc::CompletionQueue::GOT_EVENT;
  };
  if (!brief_ || !SpinUntil(completed)) queue_.Next(&tag, &ok);
  return ok;
}

}  // namespace gradport::client
