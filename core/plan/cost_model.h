// Every number by which the planner and the schedules weigh one way against another.
//
// Costs are in float64 instructions of one thread, like ScalarOp::cost. Sizes are in elements.
// Limits of the hardware are marked as such. The other numbers are estimates, checked as a whole
// and not one by one: with `./dev bench`, `./dev bench sweep` and `./dev bench compiles`, on an
// H100 and on PoCL. Run those again when you change one. None changes a result beyond rounding.
#pragma once

#include <cstddef>
#include <cstdint>

#include "core/base/array.h"

namespace gradport {

// Computing again, or keeping.

// Operations from this cost up are worth keeping instead of computing again.
inline constexpr int kCostly = 8;
// From this cost, an operation is a function of many instructions, such as exp.
inline constexpr int kLongFunction = 20;
// To read one element of a row from the device's memory.
inline constexpr double kStreamCost = 16;
// A value that two loops need is carried from the first if it costs this much to compute again.
inline constexpr double kWorthCarrying = 40;
// The most that a row may carry for each step of a loop, and in all. On a GPU it lies in local
// memory, which more would fill with few threads; on a CPU, in the second-level cache.
inline constexpr int64_t kGpuCarriedEachStep = 12, kGpuCarried = 5000;
inline constexpr int64_t kCpuCarriedEachStep = 64, kCpuCarried = 8192;
// A gather has its table stored if it takes at least one element in this many.
inline constexpr int64_t kDenseGather = 4;
// Repeated work of this much takes longer than a kernel that would do it once.
inline constexpr double kWorthAKernel = 1e8;
// Work on data alone is done once from this size. Below it, building one more program takes longer
// than thousands of calls save.
inline constexpr int64_t kLeastPrecomputed = 1 << 15;

// A function of a column of whole numbers is a table if there are this many rows for each entry.
inline constexpr int64_t kRowsWorthAnEntry = 64, kShortestTable = 64;

// Rows in the order of a factor. Costs here are in bytes read for each row.

inline constexpr int64_t kLeastOrdered = 1 << 16;  // Rows.
inline constexpr int64_t kFewLevels = 16;          // A sum for each of so few is as fast.
// The steps of a piece: if a thread walks along it, and if they are written out for lanes to share.
inline constexpr int64_t kLongestWalk = 32, kLongestPiece = 16;
inline constexpr double kMostPadded = 1.25;     // The rows of a copy, over those of the data.
inline constexpr double kRandomReadBytes = 48;  // An index, and all the sector that it points at.
inline constexpr double kWorkOfAByte = 4;
// A heavier row gains too little to be worth the memory of a copy.
inline constexpr double kMostCopiedOverScattered = 4;

// What a kernel may hold. With these it fits in 48 KiB of local memory and in registers.

inline constexpr int64_t kMaxSmall = 1024;            // An array that needs no loop over rows.
inline constexpr int64_t kMaxHeldWithoutRows = 4608;  // All such arrays, in a kernel with no rows.
inline constexpr int64_t kRoomForTotals = 128;     // Of those, kept for arrays of a few elements.
inline constexpr int64_t kMaxRowArray = 128;       // What one stage holds for each row.
inline constexpr int64_t kMaxAccumulators = 4096;  // What one stage combines across rows.
inline constexpr int64_t kMaxLocalScatter = 1024;  // A scatter's destination, in a work-group.
// In all: what one sink holds for each row, in reductions and again in other values; what a kernel
// with rows holds once, and for each row; and its totals across rows.
inline constexpr int64_t kSinkRowRoom = 4 * kMaxRowArray;
inline constexpr int64_t kMaxHeldOnce = 3 * kMaxSmall, kMaxHeldEachRow = 2 * kSinkRowRoom;
inline constexpr int64_t kMaxKernelAccumulators = kMaxAccumulators + kMaxSmall;
// On the CPU a chunk of rows has a core to itself, and its copy of a destination can lie in main
// memory.
inline constexpr int64_t kMaxCpuScatter = 1 << 18;
// The most partial results that a kernel may store only for the sake of shorter work-groups.
inline constexpr int64_t kMaxPartials = 1 << 25;
// Data of fewer rows counts as small, so its size is part of the program.
inline constexpr int64_t kMinDataRows = 32;
// One work-group adds this many partial results faster than another kernel starts.
inline constexpr int64_t kMaxSmallTotals = 16;

// Shared loops. An array with more elements than this for each row is computed a part at a time.

inline constexpr int64_t kRowElements = 32;     // What one thread keeps in registers.
inline constexpr int64_t kNestedElements = 16;  // Likewise inside a shared loop, beside its totals.
// A long sum for few results is cut in parts, until it has this many threads for each work-group
// of DeviceFacts::round(), and until no part is longer than the longest.
inline constexpr int64_t kThreadsOfParts = 64, kShortestPart = 64, kLongestPart = 4096;

// The size of the code.

// An expression of more operations than the first is written out at most so many times.
inline constexpr int kShallowSize = 12, kMostCopies = 4;
inline constexpr int64_t kMaxWrittenOut = 16;  // Terms of a reduction that has no loop.
// A long graph is cut in segments of this weight. A node weighs 1, and an input more, because each
// may take one of a kernel's few arguments.
inline constexpr int kSegmentWeight = 1500, kStoredWeight = 24;
inline constexpr int kMaxDepth = 2000;          // Of an expression. It bounds the stack too.
inline constexpr int64_t kMaxLowered = 20'000;  // Expressions for one buffer.
inline constexpr int64_t kMaxCode = 6000;       // Expressions in one kernel.
// What a stage adds to that. A reduction by a whole group has barriers, which compilers find hard.
inline constexpr int64_t kStageCode = 20, kGroupReductionCode = 200;
inline constexpr int64_t kMaxResident = 64;  // Buffers that a kernel takes as arguments.
// Compilers inline every function, and take minutes over hundreds of copies.
inline constexpr int kMostInlined = 48;
inline constexpr int64_t kMaxUnrolled = 2048;  // Instructions of one statement, unrolled.

// The bytes of kernels that are built as one program. Several are built at once.
inline constexpr size_t kLongestProgramPart = 40'000;

// Products, scans, scatters and small matrices.

inline constexpr int64_t kShortestTileSide = 16;  // Below it, a tile would be mostly padding.
// Up to this many weights, one fused pass over the rows beats tensor cores in two.
inline constexpr int64_t kMostFusedWeights = 1024;
// The same where the fused pass has tensor cores too, given so many rows.
inline constexpr int64_t kMostTensorWeights = 4096, kLeastTensorRows = 1 << 14;
// A product's inner axis is split until there are so many medium tiles for each compute unit, and
// until a round of groups fits in a slice of time.
inline constexpr int64_t kProductGroupsPerUnit = 4, kShortestSplit = 256, kLongestSplit = 16'384;
// What one work-group of a product computes. A larger tile loads less for each term, and a smaller
// one spreads a small product over more compute units.
struct ProductTile {
  int64_t rows = 0, columns = 0;
  int64_t steps = 0;  // Of the inner axis, that lie in local memory at once.
  double cost = 1;    // Of a term.

  int64_t CountIn(int64_t m, int64_t n) const { return CeilDiv(m, rows) * CeilDiv(n, columns); }
};
inline constexpr ProductTile kLargeTile{64, 128, 16, 1}, kMediumTile{64, 64, 16, 1.22};
inline constexpr ProductTile kSmallTile{32, 32, 32, 1.75}, kCpuTile{32, 32, 64};
// The totals and loaded values of a tile that one thread can keep in registers.
inline constexpr int64_t kMostTileValues = 92;
// A thread finishes several totals of a product at once, so that their loads overlap: at most so
// many, which cost at most so much in all.
inline constexpr int64_t kMostFinishedTogether = 16;
inline constexpr double kCostFinishedTogether = 512;
// The rows below a diagonal block that one work-group factors with it.
inline constexpr int64_t kGpuPanelRows = 32, kCpuPanelRows = 128;
inline constexpr int64_t kLongBandedLoop = 256;  // From this length, a sum skips structural zeros.
// Matrices of up to this many rows are factored and solved inside a row, if there are so many, and
// as many as the cube of that size: the code takes long to compile.
inline constexpr int64_t kLargestWrittenOut = 16, kFewestWrittenOut = 256;
// A scan is one run if it is short, or if its columns occupy the device.
inline constexpr int64_t kShortGpuScan = 64, kShortCpuScan = 512, kScanThreadsPerUnit = 256;
// Otherwise a run has so many steps: alone, or in a team, where it reads one sector.
inline constexpr int64_t kScanRun = 56, kTeamRun = 4;
// Comparing an index with each slot costs a step for each. Past this, sorting or atomics are
// faster.
inline constexpr int64_t kFewGpuSlots = 64, kFewCpuSlots = 8, kLittleScatterWork = 1 << 14;
// With fewer updates for each element, a CPU would spend its time on the copies of a large
// destination.
inline constexpr int64_t kUpdatesWorthACopy = 8;
// The widths of the tables that sum sorted segments.
inline constexpr int64_t kNarrowestPiece = 8, kWidestPiece = 32, kWidestSegment = 256;

// Loops. Operations are counted as in core/graph/operations.h.

inline constexpr int64_t kRecurrenceThreads =
    64;  // Threads. Small groups spread few series widely.
inline constexpr int64_t kGpuRecurrenceGroups = 32,
                         kCpuRecurrenceGroups = 128;  // At once, for each unit.
inline constexpr int64_t kMaxStepElements = 1 << 17;  // Uses of elements, in one kernel's steps.
inline constexpr int64_t kUsualUnknownSteps = 8;      // Of a loop that ends when it sees fit.
inline constexpr double kWorkOfOperation = 3;
// What one thread does in a launch, which takes about 10 ms; and in one step, which cannot be cut.
inline constexpr double kGpuRecurrenceLaunch = 2e6, kCpuRecurrenceLaunch = 5e6, kLongestStep = 2e8;

// How long a work-group runs. A round of groups then takes about 3 ms on a card for computing. A
// CPU's cores wait for each other at the end of a slice, so its rounds are longer.

inline constexpr double kGpuChunkWork = 2e7, kCpuChunkWork = 1e8;

// The CPU schedule.

inline constexpr int64_t kLeastChunkSteps = 1 << 15;  // Worth the start of a thread.
// A statement with more totals adds each vector's lanes at once, to spare the stack.
inline constexpr int64_t kMaxVectorAccumulators = 512;

// The GPU schedule: first the hardware.

inline constexpr int64_t kWarp = 32;
inline constexpr double kPerLine = 16;  // Elements in a cache line, and in local memory's banks.
// OpenCL promises a group 32 KiB of local memory, and most devices have this or more.
inline constexpr int64_t kUsualLocalBytes = 48 * 1024;
inline constexpr int64_t kLocalSlots = (kUsualLocalBytes - 64) / 8;
inline constexpr int64_t kUnitLocalSlots = 192 * 1024 / 8;  // For all groups of a compute unit.

inline constexpr int64_t kSmallGroup = 128, kLargeGroup = 256;
inline constexpr double kBarrierCost = 30;
inline constexpr double kSpillCost = 1e6;       // Of a total across rows that finds no register.
inline constexpr double kNestedSpillCost = 16;  // Of each use of any other value that finds none.
inline constexpr double kStepCost = 8;          // To count, test and address a shared loop's step.
inline constexpr int64_t kSpareAccumulators = 18;  // For each thread, if a row has fewer elements.
inline constexpr int64_t kCallsEach = 400;  // Long functions branch, so only threads hide latency.
inline constexpr int64_t kMostLanesForCalls = 8;
inline constexpr int64_t kLongLoop = 128;     // Steps of one thread, when rows are few.
inline constexpr int64_t kLoadsInFlight = 8;  // That keep the memory busy, for each thread.
inline constexpr int64_t kLightRow = 256;     // Instructions, up to which a thread takes more rows.
inline constexpr int64_t kMostStepsTogether = 4;
// Rows that leave no partial results are spread over at least this many rounds of groups.
inline constexpr int64_t kLeastRounds = 8;
// Totals that threads combine between one pair of barriers, and the partners that each then reads.
inline constexpr size_t kCombinedInLoop = 4, kCombinedAtEnd = 8, kMostReadByAll = 8;
// Totals beyond a row's width, such as the target, that still fit beside the row in registers.
inline constexpr int64_t kExtraAccumulators = 4;
inline constexpr int64_t kFewestNeighbouringRows = 8;  // They fill half a cache line.
inline constexpr int64_t kRowTrafficWeight = 64;  // Of a row's load, over one that all rows share.
// The iterations that a thread unrolls. An assignment's outer axes, when they do not fit whole, for
// a reduction and otherwise; its inner axes whole, as dealt and after retiling; and else in all,
// and along the inner axes.
inline constexpr int64_t kOuterTotals = 16, kOuterValues = 4;
inline constexpr int64_t kWholeInner = 256, kWholeInnerRetiled = 64;
inline constexpr int64_t kIterationsEachTrip = 64, kInnerEachTrip = 16;
inline constexpr double kRetilingShare = 0.125;  // Of an assignment's cost, for its addresses.
// For each total that threads combine: to start, and for each partner up to some number.
inline constexpr int64_t kCombineCost = 4, kPartnerCost = 3, kMostPricedPartners = 16;
// A compute unit with fewer threads than this waits for latencies.
inline constexpr double kSaturatingThreads = 640;
// A thread's part in one step on tensor cores, and in a load of their operands.
inline constexpr double kTensorStepCost = 6, kTensorLoadCost = 3;
inline constexpr double kTensorSlowdown = 1.5;    // Of all its work, since few warps fit on a unit.
inline constexpr int64_t kMostTensorTotals = 48;  // Of one thread.
// A compiler would hoist a larger table out of the loop over rows, into registers that it spills.
inline constexpr int64_t kMaxHoisted = 40;

}  // namespace gradport
