#include "server/access/reflection_limit.h"

#include <grpc/grpc.h>
#include <grpcpp/server_context.h>
#include <grpcpp/support/server_interceptor.h>

#include <atomic>
#include <memory>
#include <string_view>
#include <utility>
#include <vector>

namespace gradport {
namespace {

namespace hooks = grpc::experimental;

constexpr int kMaxReflections = 64;

// Lasts as long as its stream.
class CountedStream final : public hooks::Interceptor {
 public:
  CountedStream(grpc::ServerContextBase& context, std::atomic<int>& open)
      : context_(context), open_(open), admitted_(++open <= kMaxReflections) {}
  ~CountedStream() final { --open_; }

  void Intercept(hooks::InterceptorBatchMethods* batch) final {
    constexpr auto kOpened = hooks::InterceptionHookPoints::POST_RECV_INITIAL_METADATA;
    if (!admitted_ && batch->QueryInterceptionHookPoint(kOpened)) {
      // Unlike TryCancel, this tells the client why.
      grpc_call_cancel_with_status(context_.c_call(), GRPC_STATUS_RESOURCE_EXHAUSTED,
                                   "too many streams of reflection are open", nullptr);
    }
    batch->Proceed();
  }

 private:
  grpc::ServerContextBase& context_;
  std::atomic<int>& open_;
  const bool admitted_;
};

class ReflectionCounter final : public hooks::ServerInterceptorFactoryInterface {
 public:
  hooks::Interceptor* CreateServerInterceptor(hooks::ServerRpcInfo* call) final {
    const char* method = call->method();  // Null for an unknown one.
    if (!method || !std::string_view(method).starts_with("/grpc.reflection.")) return nullptr;
    return new CountedStream(*call->server_context(), open_);
  }

 private:
  std::atomic<int> open_ = 0;
};

}  // namespace

void LimitReflection(grpc::ServerBuilder& builder) {
  std::vector<std::unique_ptr<hooks::ServerInterceptorFactoryInterface>> factories;
  factories.push_back(std::make_unique<ReflectionCounter>());
  builder.experimental().SetInterceptorCreators(std::move(factories));
}

}  // namespace gradport
