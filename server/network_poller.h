#pragma once

#include <grpcpp/grpcpp.h>

#include <atomic>
#include <memory>
#include <thread>

namespace gradport {

// Of the threads that wait in gRPC, one watches every socket and wakes the others. By default that
// is a thread of gRPC's own, so each request waits for two threads to wake. This one takes its
// place, and stands aside while streams are busy: a stream's thread then reads its own requests.
class NetworkPoller {
 public:
  // With a queue that someone else polls, the server's own threads leave the sockets alone.
  explicit NetworkPoller(grpc::ServerBuilder& builder) : queue_(builder.AddCompletionQueue()) {}
  // The server must have shut down.
  ~NetworkPoller();

  // Once the server is built.
  void Start();
  void NoteBusyStream() { busy_.store(true, std::memory_order_relaxed); }

 private:
  void Poll();

  const std::unique_ptr<grpc::ServerCompletionQueue> queue_;
  std::atomic<bool> busy_ = false;
  std::thread thread_;
};

}  // namespace gradport
