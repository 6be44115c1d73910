// The costs and thresholds with which the planner and the schedules choose between alternatives.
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
// The cost of reading one element of a row from the device's memory.
inline constexpr double kStreamCost = 16;
// A value that two loops need is carried from the first if it costs this much to compute again.
inline constexpr double kWorthCarrying = 40;
// The most elements that a row may carry between loops, for each step of a loop and in all. A GPU
// keeps them in local memory, so more would leave room for few threads. A CPU keeps them in its
// second-level cache.
inline constexpr int64_t kGpuCarriedEachStep = 12, kGpuCarried = 5000;
inline constexpr int64_t kCpuCarriedEachStep = 64, kCpuCarried = 8192;
// A gather's computed table is stored first, if the table is at most this many times as large as
// the gather's result.
inline constexpr int64_t kDenseGather = 4;
// Repeated work of this cost takes longer than an extra kernel that does the work once.
inline constexpr double kWorthAKernel = 1e8;
// Work on data alone is precomputed for arrays of at least this size. For smaller ones, building
// one more program takes longer than thousands of calls would save.
inline constexpr int64_t kLeastPrecomputed = 1 << 15;

// A costly function of a column of whole numbers becomes a table if there are this many rows for
// each entry. A shorter table is padded to the second number.
inline constexpr int64_t kRowsWorthAnEntry = 64, kShortestTable = 64;

// Sorting rows by a factor (ordering.h). Costs here are in bytes read for each row.

inline constexpr int64_t kLeastOrdered = 1 << 16;  // The fewest rows worth sorting.
// With so few levels, a separate total for each is as fast as sorting.
inline constexpr int64_t kFewLevels = 16;
// The most rows in a piece: when one thread loops over them, and when they are unrolled across
// lanes.
inline constexpr int64_t kLongestWalk = 32, kLongestPiece = 16;
// The most rows of a padded copy for each row of data.
inline constexpr double kMostPadded = 1.25;
// The cost of a gather: its index, and the whole memory sector that it reads.
inline constexpr double kRandomReadBytes = 48;
// The instructions that take as long as reading one byte.
inline constexpr double kWorkOfAByte = 4;
// Rows are not sorted if they have more than this many times the bytes that their scatter costs.
// The gain would not be worth the memory of a copy.
inline constexpr double kMostCopiedOverScattered = 4;

// What a kernel may hold. With these it fits in 48 KiB of local memory and in registers.

// The largest array that needs no loop over rows.
inline constexpr int64_t kMaxSmall = 1024;
inline constexpr int64_t kMaxHeldWithoutRows = 4608;  // All such arrays, in a kernel with no rows.
// The part of that which is reserved for arrays of a few elements.
inline constexpr int64_t kRoomForTotals = 128;
inline constexpr int64_t kMaxRowArray = 128;       // What one stage holds for each row.
inline constexpr int64_t kMaxAccumulators = 4096;  // What one stage combines across rows.
inline constexpr int64_t kMaxLocalScatter = 1024;  // A scatter's destination, in a work-group.
// kSinkRowRoom is what one sink may hold for each row in reductions, and again in other values. The
// next three are for a whole kernel with rows: what it holds once, what it holds for each row, and
// its totals across rows.
inline constexpr int64_t kSinkRowRoom = 4 * kMaxRowArray;
inline constexpr int64_t kMaxHeldOnce = 3 * kMaxSmall, kMaxHeldEachRow = 2 * kSinkRowRoom;
inline constexpr int64_t kMaxKernelAccumulators = kMaxAccumulators + kMaxSmall;
// On the CPU a chunk of rows has a core to itself, and its copy of a destination can lie in main
// memory.
inline constexpr int64_t kMaxCpuScatter = 1 << 18;
// A kernel cuts its work into more chunks to keep each short, but only until it has this many
// partial results.
inline constexpr int64_t kMaxPartials = 1 << 25;
// Data of fewer rows counts as small, so its size is part of the program.
inline constexpr int64_t kMinDataRows = 32;
// For a result of up to this many elements, one work-group adds the partial results in less time
// than another kernel would take to start.
inline constexpr int64_t kMaxSmallTotals = 16;

// Shared loops. An array with more elements than this for each row is computed a part at a time.

inline constexpr int64_t kRowElements = 32;     // What one thread keeps in registers.
inline constexpr int64_t kNestedElements = 16;  // Likewise inside a shared loop, beside its totals.
// A long sum with few results is cut into parts. There are enough parts to give kThreadsOfParts
// threads to each work-group of a round, if they keep kShortestPart terms. There are also enough
// that none has more than kLongestPart.
inline constexpr int64_t kThreadsOfParts = 64, kShortestPart = 64, kLongestPart = 4096;

// The size of the code.

// An expression of more than kShallowSize operations is written out at most kMostCopies times.
inline constexpr int kShallowSize = 12, kMostCopies = 4;
// The most terms of a reduction that is written without a loop.
inline constexpr int64_t kMaxWrittenOut = 16;
// A long graph is cut in segments of this weight. A node weighs 1, and an input more, because each
// may take one of a kernel's few arguments.
inline constexpr int kSegmentWeight = 1500, kStoredWeight = 24;
inline constexpr int kMaxDepth = 2000;          // The deepest expression. It bounds the stack too.
inline constexpr int64_t kMaxLowered = 20'000;  // Expressions for one buffer.
inline constexpr int64_t kMaxCode = 6000;       // Expressions in one kernel.
// What each stage counts towards kMaxCode. A reduction by a whole work-group counts more, because
// its barriers are slow to compile.
inline constexpr int64_t kStageCode = 20, kGroupReductionCode = 200;
inline constexpr int64_t kMaxResident = 64;  // Buffers that a kernel takes as arguments.
// A kernel with more long functions than this calls them out of line. Otherwise compilers inline
// every one, and take minutes over hundreds of copies.
inline constexpr int kMostInlined = 48;
inline constexpr int64_t kMaxUnrolled = 2048;  // Instructions of one statement, unrolled.

// The most bytes of kernel source that are built as one unit. Several units are built at once.
inline constexpr size_t kLongestProgramPart = 40'000;

// Products, scans, scatters and small matrices.

inline constexpr int64_t kShortestTileSide = 16;  // Below it, a tile would be mostly padding.
// A product of the rows with a matrix of up to this many elements stays in the kernel over rows.
// That one pass is faster than two block kernels on tensor cores.
inline constexpr int64_t kMostFusedWeights = 1024;
// The same limit where the kernel over rows can use tensor cores too, which takes at least
// kLeastTensorRows rows.
inline constexpr int64_t kMostTensorWeights = 4096, kLeastTensorRows = 1 << 14;
// A product's inner axis is split until there are this many medium tiles for each compute unit, and
// until a round of work-groups fits in a time slice. The other two bound the length of each part.
inline constexpr int64_t kProductGroupsPerUnit = 4, kShortestSplit = 256, kLongestSplit = 16'384;
// What one work-group of a product computes. A larger tile loads less for each term, and a smaller
// one spreads a small product over more compute units.
struct ProductTile {
  int64_t rows = 0, columns = 0;
  int64_t steps = 0;  // The steps of the inner axis that lie in local memory at once.
  double cost = 1;    // The cost of one term, relative to the large tile.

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
// Matrices of up to kLargestWrittenOut rows are factored and solved by elementwise code. That takes
// long to compile, so there must be at least kFewestWrittenOut of them, and at least the cube of
// their size.
inline constexpr int64_t kLargestWrittenOut = 16, kFewestWrittenOut = 256;
// A scan is one run if it is short, or if its columns occupy the device.
inline constexpr int64_t kShortGpuScan = 64, kShortCpuScan = 512, kScanThreadsPerUnit = 256;
// Otherwise a run has kScanRun steps. In a team it has kTeamRun, which fill one memory sector.
inline constexpr int64_t kScanRun = 56, kTeamRun = 4;
// A scatter into few slots compares each index with every slot. With more slots than these, sorting
// or atomics are faster, unless the comparisons number at most kLittleScatterWork in all.
inline constexpr int64_t kFewGpuSlots = 64, kFewCpuSlots = 8, kLittleScatterWork = 1 << 14;
// A CPU gives each chunk a copy of a large scatter's destination only if there are this many
// updates for each element. With fewer, it would spend its time on the copies.
inline constexpr int64_t kUpdatesWorthACopy = 8;
// The widths of the tables that sum sorted segments.
inline constexpr int64_t kNarrowestPiece = 8, kWidestPiece = 32, kWidestSegment = 256;

// Recurrences. Operations are counted as in core/graph/operations.h.

// The threads of a work-group. Small work-groups spread a few series over more compute units.
inline constexpr int64_t kRecurrenceThreads = 64;
// The work-groups that run at once, for each compute unit.
inline constexpr int64_t kGpuRecurrenceGroups = 32, kCpuRecurrenceGroups = 128;
// The most uses of array elements in one kernel's steps.
inline constexpr int64_t kMaxStepElements = 1 << 17;
// The steps that are assumed for a loop whose length is not known.
inline constexpr int64_t kUsualUnknownSteps = 8;
// The instructions that one operation takes on average.
inline constexpr double kWorkOfOperation = 3;
// The operations of one thread in a launch, which then takes about 10 ms. A step cannot be cut, so
// one of more than kLongestStep operations is refused.
inline constexpr double kGpuRecurrenceLaunch = 2e6, kCpuRecurrenceLaunch = 5e6, kLongestStep = 2e8;

// The work of one chunk of rows. A round of work-groups then takes about 3 ms on a data-centre GPU.
// A CPU's cores wait for each other at the end of a time slice, so its rounds are longer.
inline constexpr double kGpuChunkWork = 2e7, kCpuChunkWork = 1e8;

// The CPU schedule.

// The fewest steps that are worth starting a thread for.
inline constexpr int64_t kLeastChunkSteps = 1 << 15;
// A statement keeps a vector for each of up to this many totals. With more, it adds up each
// vector's lanes at once, to save stack space.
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
// The cost of a total across rows that does not fit in registers.
inline constexpr double kSpillCost = 1e6;
// The cost of each use of any other value that does not fit in registers.
inline constexpr double kNestedSpillCost = 16;
inline constexpr double kStepCost = 8;  // The overhead of one step of a shared loop.
// The totals across rows that a thread keeps, when they outnumber the elements of a row.
inline constexpr int64_t kSpareAccumulators = 18;
// A row gets one lane for each kCallsEach instructions of long functions, up to kMostLanesForCalls.
// Such functions branch, so only more threads can hide their latency.
inline constexpr int64_t kCallsEach = 400;
inline constexpr int64_t kMostLanesForCalls = 8;
// When rows are few, each gets more lanes until a thread has at most this many steps.
inline constexpr int64_t kLongLoop = 128;
// The loads that each thread must have under way to keep the memory busy.
inline constexpr int64_t kLoadsInFlight = 8;
// A thread takes several rows at once while they have at most this many instructions in all.
inline constexpr int64_t kLightRow = 256;
inline constexpr int64_t kMostStepsTogether = 4;
// A kernel with no partial results spreads its rows over at least this many rounds of work-groups.
inline constexpr int64_t kLeastRounds = 8;
// How many totals the threads combine between one pair of barriers, inside a loop and at the end of
// a kernel. Each thread then reads the values of at most kMostReadByAll others.
inline constexpr size_t kCombinedInLoop = 4, kCombinedAtEnd = 8, kMostReadByAll = 8;
// Totals beyond a row's width, such as the target, that still fit beside the row in registers.
inline constexpr int64_t kExtraAccumulators = 4;
inline constexpr int64_t kFewestNeighbouringRows = 8;  // They fill half a cache line.
// How much more a load of one row's data weighs than a load that all rows share.
inline constexpr int64_t kRowTrafficWeight = 64;
// How many iterations a thread unrolls. For an assignment's outer axes that do not fit whole, the
// limit is kOuterTotals in a reduction and kOuterValues otherwise. Its inner axes are unrolled
// whole up to kWholeInner, or up to kWholeInnerRetiled if it takes threads from the rows. Longer
// ones get kInnerEachTrip in each trip, and at most kIterationsEachTrip together with the outer
// axes.
inline constexpr int64_t kOuterTotals = 16, kOuterValues = 4;
inline constexpr int64_t kWholeInner = 256, kWholeInnerRetiled = 64;
inline constexpr int64_t kIterationsEachTrip = 64, kInnerEachTrip = 16;
// An assignment that takes threads from the rows costs this share more, for its addresses.
inline constexpr double kRetilingShare = 0.125;
// The cost of combining one total across threads: a fixed part, and a part for each thread up to
// kMostPricedPartners.
inline constexpr int64_t kCombineCost = 4, kPartnerCost = 3, kMostPricedPartners = 16;
// A compute unit with fewer threads than this waits for latencies.
inline constexpr double kSaturatingThreads = 640;
// One thread's cost for a step on tensor cores, and for a load of their operands.
inline constexpr double kTensorStepCost = 6, kTensorLoadCost = 3;
// A kernel on tensor cores runs this much slower throughout, since few of its warps fit on a
// compute unit.
inline constexpr double kTensorSlowdown = 1.5;
inline constexpr int64_t kMostTensorTotals = 48;  // The most totals for one thread.
// Compilers hoist loads out of the loop over rows, into registers. Above this many values those
// spill.
inline constexpr int64_t kMaxHoisted = 40;

}  // namespace gradport
