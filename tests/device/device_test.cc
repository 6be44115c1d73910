#include "core/device/device.h"

#include <gmock/gmock.h>
#include <unistd.h>

#include <filesystem>
#include <fstream>
#include <thread>
#include <vector>

#include "core/device/memory_limit.h"
#include "core/device/program_cache.h"

namespace gradport {
namespace {

using ::testing::AllOf;
using ::testing::Each;
using ::testing::HasSubstr;

constexpr int64_t kMiB = 1 << 20;

std::unique_ptr<Device> Open(int64_t budget = Limit().most) {
  return Device::Open({.memory = {budget}}).value();
}

std::string Message(const absl::Status& status) { return std::string(status.message()); }

TEST(SelectDevice, PrefersTheFirstGpu) {
  const DeviceList list{
      .devices = {{.index = 0}, {.index = 1, .gpu = true}, {.index = 2, .gpu = true}}};
  EXPECT_EQ(SelectDevice(list, "").value(), 1);
  EXPECT_EQ(SelectDevice(list, "gpu").value(), 1);
  EXPECT_EQ(SelectDevice(list, "cpu").value(), 0);
  EXPECT_EQ(SelectDevice(list, "2").value(), 2);
  EXPECT_THAT(Message(SelectDevice(list, "3").status()), HasSubstr("no device 3"));
  EXPECT_TRUE(absl::IsInvalidArgument(SelectDevice(list, "-1").status()));
  EXPECT_TRUE(absl::IsInvalidArgument(SelectDevice(list, "cuda").status()));
}

TEST(SelectDevice, PrefersADiscreteGpu) {
  DeviceList list{.devices = {{.index = 0, .integrated = true},
                              {.index = 1, .gpu = true, .integrated = true},
                              {.index = 2, .gpu = true}}};
  EXPECT_EQ(SelectDevice(list, "").value(), 2);
  EXPECT_EQ(SelectDevice(list, "gpu").value(), 2);
  list.devices.pop_back();
  EXPECT_EQ(SelectDevice(list, "").value(), 1);
}

TEST(MemoryLimit, IsTheLeastOfAllGroupsAbove) {
  const std::filesystem::path root = testing::TempDir() + "groups" + std::to_string(getpid());
  const auto write = [&](const std::string& file, const char* text) {
    std::filesystem::create_directories((root / file).parent_path());
    std::ofstream(root / file) << text << '\n';
  };
  write("proc/self/cgroup", "0::/job/step");
  write("sys/fs/cgroup/job/step/memory.max", "max");
  EXPECT_EQ(MemoryLimit(root), std::numeric_limits<int64_t>::max());
  write("sys/fs/cgroup/job/memory.max", "8000000000");
  write("sys/fs/cgroup/other/memory.max", "1");
  EXPECT_EQ(MemoryLimit(root), 8'000'000'000);

  // Version 1, in a container that sees its own group at the top.
  write("proc/self/cgroup", "5:cpu:/other\n4:memory:/docker/abc\n0::/");
  write("sys/fs/cgroup/memory/memory.limit_in_bytes", "4096");
  EXPECT_EQ(MemoryLimit(root), 4096);
  std::filesystem::remove_all(root);
}

TEST(SelectDevice, NeverGivesTheCpuForAGpu) {
  const DeviceList list{.devices = {{.name = "some CPU"}}, .problems = {{"why", "how"}}};
  EXPECT_EQ(SelectDevice(list, "").value(), 0);
  EXPECT_THAT(
      Message(SelectDevice(list, "gpu").status()),
      AllOf(HasSubstr("no GPU"), HasSubstr("some CPU"), HasSubstr("why"), HasSubstr("cure: how")));
  EXPECT_TRUE(absl::IsNotFound(SelectDevice({}, "").status()));
}

TEST(Device, CountsBuffersAgainstTheBudget) {
  const auto device = Open(kMiB);
  auto first = device->Allocate(kMiB - 10).value();
  const absl::Status refusal = device->Allocate(11).status();
  EXPECT_TRUE(absl::IsResourceExhausted(refusal));
  EXPECT_THAT(Message(refusal), HasSubstr("budget of 1048576"));
  first.reset();
  const auto second = device->Allocate(11).value();
  EXPECT_EQ(device->usage().bytes, 11);
  EXPECT_EQ(device->usage().peak_bytes, kMiB - 10);
}

TEST(Device, NamesTheLimitOnOneBuffer) {
  const auto device = Open();
  const int64_t limit = device->info().max_buffer_bytes;
  EXPECT_THAT(Message(device->Allocate(limit + 1).status()),
              AllOf(HasSubstr(std::to_string(limit)), HasSubstr(std::to_string(limit + 1)),
                    HasSubstr("one array cannot exceed"), HasSubstr("Split it")));
  EXPECT_TRUE(absl::IsResourceExhausted(device->Borrow(0, limit + 1).status()));
  EXPECT_EQ(device->usage().peak_bytes, 0);
}

TEST(Device, ReusesOneWorkspaceForAlternatingNeeds) {
  const auto device = Open();
  ASSERT_TRUE(device->Borrow(kMiB + 1, 10).ok());
  const DeviceBuffer* arena = device->Borrow(10, kMiB).value()->arena.get();
  const char* staging = device->Borrow(10, kMiB).value()->staging;
  const auto workspace = device->Borrow(kMiB + 1, 10).value();
  EXPECT_EQ(workspace->arena.get(), arena);
  EXPECT_EQ(workspace->staging, staging);
  EXPECT_GT(workspace->arena->bytes, kMiB);
  EXPECT_LE(device->usage().peak_bytes, 1.02 * kMiB);
  EXPECT_NE(workspace->queue.getInfo<CL_QUEUE_PROPERTIES>() & CL_QUEUE_PROFILING_ENABLE, 0);
}

TEST(Device, BoundsThePool) {
  const auto device = Open();
  std::vector<std::shared_ptr<Workspace>> workspaces(40);
  for (auto& workspace : workspaces) workspace = device->Borrow(1024, 0).value();
  EXPECT_EQ(device->usage().bytes, 40 * 1024);
  workspaces.clear();
  EXPECT_EQ(device->usage().bytes, 32 * 1024);
}

TEST(Device, DropsIdleArenasBeforeRefusing) {
  const auto device = Open(kMiB + 1);
  auto workspace = device->Borrow(kMiB + 1, 0).value();
  EXPECT_TRUE(absl::IsResourceExhausted(device->Allocate(kMiB).status()));
  workspace.reset();
  EXPECT_TRUE(device->Allocate(kMiB).ok());
}

TEST(Device, AShareNeverGetsTheArenaOfAnother) {
  const auto device = Open();
  const auto first = device->Share({}, [] { return false; });
  const auto second = device->Share({}, [] { return false; });
  const auto word_in_arena = [](Device& share, cl_long replacement) {
    const auto workspace = share.Borrow(8, 0).value();
    cl_long word = -1;
    workspace->queue.enqueueReadBuffer(workspace->arena->buffer, CL_TRUE, 0, 8, &word);
    workspace->queue.enqueueWriteBuffer(workspace->arena->buffer, CL_TRUE, 0, 8, &replacement);
    return word;
  };
  EXPECT_EQ(word_in_arena(*first, 7), 0);
  EXPECT_EQ(word_in_arena(*second, 8), 0);
  EXPECT_EQ(word_in_arena(*first, 0), 7);
}

TEST(Device, ThreadsShareOneBuild) {
  const auto device = Open();
  std::vector<cl::Program> programs(4);
  {
    std::vector<std::jthread> threads;
    threads.reserve(programs.size());
    for (cl::Program& program : programs) {
      threads.emplace_back([&] { program = device->Build("kernel void a() {}").value(); });
    }
  }
  EXPECT_THAT(programs, Each(programs[0]));
  EXPECT_EQ(device->usage().programs_built, 1);
}

TEST(Device, QuotesTheBuildLog) {
  EXPECT_THAT(Message(Open()->Build("kernel void a() { undeclared_name = 1; }").status()),
              HasSubstr("undeclared_name"));
}

TEST(ProgramCache, ForgetsTheProgramUsedLongestAgo) {
  const auto device = Open();
  Compiler compiler(device->context(), device->info(), /*shared=*/true);
  ProgramCache cache(compiler, 2);
  std::vector<int64_t> built;
  for (const std::string name : {"a", "b", "a", "c", "a", "b"}) {
    ASSERT_TRUE(cache.Build({"kernel void " + name + "() {}"}).ok());
    built.push_back(cache.programs_built());
  }
  EXPECT_THAT(built, testing::ElementsAre(1, 2, 2, 3, 3, 4));
}

}  // namespace
}  // namespace gradport
