// The OpenCL C behind TileKernels. One program serves every shape, type, form and order.
#pragma once

namespace gradport {

inline constexpr const char* kTileProgram = R"cl(
#pragma OPENCL EXTENSION cl_khr_fp64 : enable
#define KERNEL kernel __attribute__((reqd_work_group_size(64, 1, 1))) void
#define INLINE static inline __attribute__((always_inline))

enum { kBit, kUint8, kInt8, kInt16, kInt32, kInt64, kFloat32, kFloat64 };  // As in Encoding.

// The fields of a tile, which comes as a long16. Steps are (between, log2(group), within).
#define ENCODING(tile) ((int)tile.s0)
#define FIRST_BIT(tile) tile.s1
#define FIRST_ROW(tile) tile.s2
#define FIRST_COLUMN(tile) tile.s3
#define ROW_STEPS(tile) tile.s456
#define COLUMN_STEPS(tile) tile.s789
#define REVERSED_AXES(tile) tile.sa
#define LAST_AXIS(tile) tile.sb
#define PADDING(tile) tile.sc

INLINE long work_item(long first) {
  return first + get_global_id(1) * get_global_size(0) + get_global_id(0);
}

INLINE long offset(long3 steps, long i) {
  return (i >> steps.y) * steps.x + (i & ((1L << steps.y) - 1)) * steps.z;
}

INLINE long row_bit(long16 tile, long row) {
  return offset(ROW_STEPS(tile), FIRST_ROW(tile) + row);
}

INLINE long column_bit(long16 tile, long16 axes, long column) {
  column += FIRST_COLUMN(tile);
  if (REVERSED_AXES(tile) > 0) {
    long sizes[16];
    vstore16(axes, 0, sizes);
    long rest = column;
    column = 0;
    for (int axis = 0; axis < REVERSED_AXES(tile); ++axis) {
      column = column * sizes[axis] + rest % sizes[axis];
      rest /= sizes[axis];
    }
  }
  if (PADDING(tile) > 0) column += column / LAST_AXIS(tile) * PADDING(tile);
  return FIRST_BIT(tile) + offset(COLUMN_STEPS(tile), column);
}

// An integer's value, or a float's bits: only integer moves keep the payload of every NaN.
INLINE long load(global const uchar* memory, long bit, int encoding) {
  global const uchar* at = memory + (bit >> 3);
  if (encoding == kFloat64 || encoding == kInt64) return *(global const long*)at;
  if (encoding == kBit) return *at >> (bit & 7) & 1;
  if (encoding == kUint8) return *at;
  if (encoding == kInt8) return *(global const char*)at;
  if (encoding == kInt16) return *(global const short*)at;
  return *(global const int*)at;
}

// Bits go only where there are zeros.
INLINE void store(global uchar* memory, long bit, int encoding, long value) {
  global uchar* at = memory + (bit >> 3);
  if (encoding == kFloat64 || encoding == kInt64) *(global long*)at = value;
  else if (encoding == kBit) *at |= value << (bit & 7);
  else if (encoding <= kInt8) *at = value;
  else if (encoding == kInt16) *(global short*)at = value;
  else *(global int*)at = value;
}

INLINE double decode(long value, int encoding) {
  if (encoding == kFloat64) return as_double(value);
  return encoding == kFloat32 ? (double)as_float((int)value) : (double)value;
}

INLINE long encode(double x, int encoding) {
  if (encoding == kFloat64) return as_long(x);
  return encoding == kFloat32 ? (long)as_int((float)x) : (long)x;
}

INLINE void copy_run(global const uchar* source, long16 from, long from_bit, int from_encoding,
                     global uchar* target, long16 to, long to_bit, int to_encoding, long2 rows) {
  for (long row = rows.x; row < rows.y; ++row) {
    long value = load(source, from_bit + row_bit(from, row), from_encoding);
    if (from_encoding != to_encoding && (from_encoding >= kFloat32 || to_encoding >= kFloat32)) {
      value = encode(decode(value, from_encoding), to_encoding);
    }
    store(target, to_bit + row_bit(to, row), to_encoding, value);
  }
}

#define SOURCE_COLUMN(j) (listed ? pairs[j].x : (j))
#define TARGET_COLUMN(j) (listed ? pairs[j].y : (j))
// Eight columns of bits may share a byte, so the work-item of the first takes them all.
#define JOINS_PREVIOUS(j)                          \
  (ENCODING(to) == kBit && j > 0 && j < columns && \
   (FIRST_COLUMN(to) + TARGET_COLUMN(j)) >> 3 == (FIRST_COLUMN(to) + TARGET_COLUMN(j - 1)) >> 3)
#define COPY(a, b) copy_run(source, from, from_bit, a, target, to, to_bit, b, own_rows)
#define COPY_IF(a, b) if (ENCODING(from) == a && ENCODING(to) == b) COPY(a, b); else

// A work-item takes `run` rows of one column. With `listed`, pairs[j] names column j in each tile.
KERNEL repack(long end, long first, long rows, long columns, long run,
              global const uchar* source, long16 from, global uchar* target, long16 to, long16 axes,
              global const int2* pairs, int listed) {
  const long k = work_item(first);
  if (k >= end) return;
  const long first_row = k / columns * run;
  const long2 own_rows = (long2)(first_row, min(first_row + run, rows));
  long j = k % columns;
  if (JOINS_PREVIOUS(j)) return;
  do {
    const long from_bit = column_bit(from, axes, SOURCE_COLUMN(j));
    const long to_bit = column_bit(to, axes, TARGET_COLUMN(j));
    // The usual pairs get loops with no choices in them, which a CPU runs twice as fast.
    COPY_IF(kFloat64, kFloat64) COPY_IF(kFloat64, kFloat32) COPY_IF(kFloat32, kFloat32)
    COPY_IF(kFloat64, kUint8) COPY_IF(kUint8, kUint8) COPY_IF(kFloat64, kBit) COPY_IF(kBit, kBit)
    COPY(ENCODING(from), ENCODING(to));
    ++j;
  } while (JOINS_PREVIOUS(j));
}

// A work-item takes `run` rows of one column. See TileKernels::Survey for `findings`.
KERNEL survey(long end, long first, long rows, long columns, long run,
              global const uchar* source, long16 from, global uint* findings, long first_slot,
              int slot_step) {
  const long k = work_item(first);
  if (k >= end) return;
  const long first_row = k / columns * run, end_row = min(first_row + run, rows), j = k % columns;
  const long from_bit = column_bit(from, 0, j);
  const int encoding = ENCODING(from);
  long low = LONG_MAX, high = LONG_MIN;
  bool whole = true, single = encoding == kFloat64;
  for (long row = first_row; row < end_row && (whole | single); ++row) {
    const long value = load(source, from_bit + row_bit(from, row), encoding);
    long number = value;
    if (encoding >= kFloat32) {
      const double x = decode(value, encoding);
      number = (long)(fabs(x) <= 0x1p31 ? x : 0);
      whole &= encode((double)number, encoding) == value;
      // Devices may flush denormals, and change a NaN.
      single &= (as_long((double)(float)x) == value) & ((fabs(x) >= FLT_MIN) | (x == 0));
    }
    low = min(low, number);
    high = max(high, number);
  }
#define MISFIT(encoding, least, most) ((uint)(!whole || low < least || high > most) << encoding)
  const uint misfits = MISFIT(kBit, 0, 1) | MISFIT(kUint8, 0, UCHAR_MAX) |
                       MISFIT(kInt8, SCHAR_MIN, SCHAR_MAX) | MISFIT(kInt16, SHRT_MIN, SHRT_MAX) |
                       MISFIT(kInt32, INT_MIN, INT_MAX) | (uint)!single << kFloat32;
  atomic_or(findings + first_slot + j * slot_step, misfits);
  if (whole && slot_step == 0) {
    atomic_max(findings, (uint)(INT_MAX - low));
    atomic_max(findings + 1, (uint)(high - INT_MIN));
  }
}

// A work-item takes one of `rows`, which is [pieces, steps]. The tiles' elements are words.
KERNEL take(long end, long first, long pieces, long steps, long words,
            global const uchar* source, long16 from, global uchar* target, long16 to,
            global const int* rows) {
  const long k = work_item(first);
  if (k >= end) return;
  const long piece = k % pieces, step = k / pieces;
  const long from_bit = row_bit(from, rows[piece * steps + step]), to_bit = row_bit(to, piece);
  for (long j = 0; j < words; ++j) {
    store(target, to_bit + offset(COLUMN_STEPS(to), step * words + j), ENCODING(to),
          load(source, from_bit + offset(COLUMN_STEPS(from), j), ENCODING(from)));
  }
}
)cl";

}  // namespace gradport
