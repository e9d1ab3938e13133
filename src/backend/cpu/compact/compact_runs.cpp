#include <algorithm>
#include <atomic>
#include <cstring>
#include <optional>
#include <span>
#include <utility>
#include <vector>

#include "backend/cpu/compact/bits.h"
#include "backend/cpu/compact/run_starts.h"
#include "backend/cpu/elementwise/sequential.h"
#include "backend/cpu/primitives.h"
#include "backend/cpu/threads.h"

namespace foothill::cpu {
namespace {

/// Work goes a strip at a time, which keeps it in the first-level cache.
constexpr int64_t strip_bytes = 4 * kibibyte;
constexpr int64_t strip_slices = simd::most_measured;

/// What the slices before some point contain.
struct Progress {
  int64_t runs = 0;
  int64_t last_start = 0;

  /// The progress after `count` more slices, which begin at `first`.
  Progress after(const uint64_t* marks, int64_t first, int64_t count) const {
    const int64_t added = simd::count_marks(marks, count);
    return {runs + added, added > 0 ? first + last_bit_before(marks, count) : last_start};
  }
};

/// The outputs that have one entry for each slice or run.
struct IndexArrays {
  std::optional<Array> inverse;
  std::optional<Array> lengths;
  Stores stores;
  int64_t slices;

  /// The bytes that are certain to be read or written.
  int64_t traffic(const Array& input) const {
    return input.bytes() + (inverse ? inverse->bytes() : 0);
  }
};

/// One thread's writer of the inverse and the run lengths.
class IndexWriter {
 public:
  IndexWriter(const IndexArrays& arrays, int64_t strip)
      : slices_(arrays.slices), stores_(arrays.stores) {
    if (arrays.inverse) inverse_.emplace(*arrays.inverse, strip, arrays.stores);
    if (arrays.lengths) lengths_.emplace(*arrays.lengths, strip, arrays.stores);
  }

  /// Writes for the slices [first, first + count), which are at most a strip.
  void write(const uint64_t* marks, int64_t first, int64_t count, Progress before) {
    if (inverse_) {
      auto* lines = reinterpret_cast<int64_t*>(inverse_->whole_lines(first, count));
      simd::number_runs(lines != nullptr ? lines : indices_of(*inverse_), marks, count,
                        before.runs - 1, lines != nullptr ? stores_ : Stores::cached);
      if (lines == nullptr) inverse_->write(first, count);
    }
    if (!lengths_) return;

    // A run's length is written where the next one starts. The very first start ends no run.
    std::array<uint64_t, strip_slices / word_bits> ends;
    std::copy_n(marks, word_count(count), ends.begin());
    if (first == 0) ends[0] &= ~uint64_t{1};
    int64_t* lengths = indices_of(*lengths_);
    lengths_->write(std::max<int64_t>(before.runs - 1, 0),
                    simd::measure_runs(lengths, ends.data(), count, before.last_start - first));

    if (first + count == slices_) {
      const Progress end = before.after(marks, first, count);
      *lengths = slices_ - end.last_start;
      lengths_->write(end.runs - 1, 1);
    }
  }

 private:
  static int64_t* indices_of(const SequenceWriter& writer) {
    return reinterpret_cast<int64_t*>(writer.stage());
  }

  int64_t slices_;
  Stores stores_;
  std::optional<SequenceWriter> inverse_;
  std::optional<SequenceWriter> lengths_;
};

/// Where the threads that work on consecutive blocks leave what each block holds.
class Ledger {
 public:
  explicit Ledger(int64_t blocks) : entries_(blocks) {}

  int64_t claim_block() { return next_block_++; }

  void enter(int64_t block, const Progress& own) {
    entries_[block].last_start = own.last_start;
    entries_[block].runs.store(own.runs, std::memory_order_release);
  }

  /// Adds some blocks to `progress`, once they are entered.
  Progress add(Progress progress, int64_t first, int64_t last) const {
    for (const Entry& entry : std::span(entries_).subspan(first, last - first)) {
      spin_until([&] { return entry.runs.load(std::memory_order_acquire) >= 0; });
      if (entry.runs > 0) progress = {progress.runs + entry.runs, entry.last_start};
    }
    return progress;
  }

 private:
  struct Entry {
    std::atomic<int64_t> runs = -1;
    int64_t last_start = 0;
  };

  std::vector<Entry> entries_;
  alignas(cache_line) std::atomic<int64_t> next_block_ = 0;
};

/// A block of slices on its way through one thread.
class RunBlock {
 public:
  RunBlock(const Array& input, const Slicing& slicing, int64_t capacity)
      : slicing_(slicing),
        capacity_(capacity),
        slice_bytes_(slicing.inner * input.width()),
        comparer_(input.type, slicing.inner),
        reader_(input, (capacity + 1) * slicing.inner),
        marks_(word_count(capacity) * 8) {}

  /// A block past the end is empty.
  void load(int64_t block) {
    index = block;
    first = block * capacity_;
    count = std::clamp<int64_t>(slicing_.slices - first, 0, capacity_);
    if (count == 0) return;
    const int64_t earlier = first > 0 ? 1 : 0;
    data_ = reader_.read((first - earlier) * slicing_.inner, (count + earlier) * slicing_.inner) +
            earlier * slice_bytes_;
  }

  /// `start` is a multiple of 64.
  void mark(int64_t start, int64_t length) const {
    if (first + start > 0) {
      return comparer_.compare(marks(start), slice(start), slice(start) - slice_bytes_, length);
    }
    // The very first slice has nothing before it, and starts a run.
    std::array<uint64_t, strip_slices / word_bits> later;
    comparer_.compare(later.data(), slice(1), slice(0), length - 1);
    std::fill_n(marks(0), word_count(length), 0);
    *marks(0) = 1;
    merge_bits(marks(0), 1, later.data(), 0, length - 1);
  }

  uint64_t* marks(int64_t start) const { return marks_.as<uint64_t>() + start / word_bits; }
  const std::byte* slice(int64_t start) const { return data_ + start * slice_bytes_; }

  int64_t index = 0;
  int64_t first = 0;
  int64_t count = 0;

 private:
  const Slicing& slicing_;
  int64_t capacity_;
  int64_t slice_bytes_;
  SliceComparer comparer_;
  SequenceReader reader_;
  Scratch marks_;
  const std::byte* data_ = nullptr;
};

/// When each slice is one stretch of the input, nothing written depends on the final count, so
/// memory is read only once. Each thread marks one block while it writes the results of its last:
/// reads overlap writes, and the earlier blocks are counted by the time that they are needed.
/// Returns the number of runs.
int64_t compact_in_one_pass(const Array& input, const Slicing& slicing, const Array& values,
                            const IndexArrays& indices) {
  const int64_t inner = slicing.inner;
  const int64_t slice_bytes = inner * input.width();
  // Each thread gets several blocks, however small the input.
  const int threads = threads_for(indices.traffic(input));
  const int64_t share =
      round_up(ceil_divide(slicing.slices, threads > 1 ? 4 * threads : 1), word_bits);
  const int64_t block = std::min({run_block_bytes / slice_bytes, share, slicing.slices});
  const int64_t blocks = ceil_divide(slicing.slices, block);
  const int64_t strip = std::clamp(
      strip_bytes / std::max<int64_t>(slice_bytes, indices.inverse ? 8 : 1) / word_bits * word_bits,
      word_bits, strip_slices);
  Ledger ledger(blocks);

  run_team(threads, [&](int) {
    std::array pair{RunBlock(input, slicing, block), RunBlock(input, slicing, block)};
    SequenceWriter value_writer(values, std::min(strip, block) * inner, indices.stores);
    IndexWriter index_writer(indices, std::min(strip, block));
    Progress progress;
    int64_t counted = 0;

    RunBlock* marked = &pair[0];
    RunBlock* fresh = &pair[1];
    do {
      fresh->load(ledger.claim_block());
      if (marked->count > 0) {
        progress = ledger.add(progress, std::exchange(counted, marked->index + 1), marked->index);
      }
      for (int64_t done = 0; done < std::max(fresh->count, marked->count); done += strip) {
        if (done < fresh->count) fresh->mark(done, std::min(strip, fresh->count - done));
        if (done >= marked->count) continue;
        const uint64_t* marks = marked->marks(done);
        const int64_t length = std::min(strip, marked->count - done);
        index_writer.write(marks, marked->first + done, length, progress);
        const Progress before =
            std::exchange(progress, progress.after(marks, marked->first + done, length));
        if (progress.runs == before.runs) continue;
        simd::compress(value_writer.stage(), marked->slice(done), marks, length, slice_bytes);
        value_writer.write(before.runs * inner, (progress.runs - before.runs) * inner);
      }
      if (fresh->count > 0) {
        ledger.enter(fresh->index, Progress().after(fresh->marks(0), fresh->first, fresh->count));
      }
      std::swap(marked, fresh);
    } while (marked->count > 0);
  });
  return ledger.add({}, 0, blocks).runs;
}

/// The marks of all slices, with the progress at the start of each strip.
class RunTable {
 public:
  RunTable(const Array& input, const Slicing& slicing)
      : marks_(mark_run_starts(input, slicing)), slices_(slicing.slices), progress_(1) {
    for (int64_t first = 0; first < slices_; first += strip_slices) {
      progress_.push_back(progress_.back().after(marks(first), first, strip_length(first)));
    }
  }

  const uint64_t* marks(int64_t strip_start = 0) const { return &marks_[strip_start / word_bits]; }
  int64_t runs() const { return progress_.back().runs; }

  int64_t runs_before(int64_t slice) const {
    const int64_t within = slice % strip_slices;
    return progress_[slice / strip_slices].runs + simd::count_marks(marks(slice - within), within);
  }

  void write_indices(const IndexArrays& indices) const {
    if (!indices.inverse && !indices.lengths) return;
    parallel_for(std::ssize(progress_) - 1, strip_slices * 8, [&](int64_t first, int64_t last) {
      IndexWriter writer(indices, strip_slices);
      for (int64_t strip = first; strip < last; ++strip) {
        const int64_t start = strip * strip_slices;
        writer.write(marks(start), start, strip_length(start), progress_[strip]);
      }
    });
  }

 private:
  int64_t strip_length(int64_t first) const { return std::min(strip_slices, slices_ - first); }

  std::vector<uint64_t> marks_;
  int64_t slices_;
  std::vector<Progress> progress_;
};

/// Copies the marked slices of every row. A slice that is longer than a block goes piece by piece.
void copy_marked_slices(const Array& input, const Slicing& slicing, const RunTable& table,
                        const Array& values, Stores stores) {
  const int64_t block = 2 * strip_bytes / input.width();
  const int64_t piece = std::min(slicing.inner, block);
  const int64_t pieces = ceil_divide(slicing.inner, piece);
  const int64_t group = block / piece;
  const int64_t all_slices = slicing.outer * slicing.slices;

  parallel_for(ceil_divide(all_slices, group) * pieces, block * input.width(),
               [&](int64_t first_task, int64_t last_task) {
                 SequenceReader reader(input, block);
                 SequenceWriter writer(values, block, stores);
                 const Scratch memory(word_count(group) * 8);
                 auto* marks = memory.as<uint64_t>();
                 for (int64_t task = first_task; task < last_task; ++task) {
                   // A group of slices may run on from one row into the next ones.
                   const int64_t first = task / pieces * group;
                   const int64_t count = std::min(group, all_slices - first);
                   std::fill_n(marks, word_count(count), 0);
                   for (int64_t done = 0, slice = first % slicing.slices; done < count; slice = 0) {
                     const int64_t length = std::min(slicing.slices - slice, count - done);
                     merge_bits(marks, done, table.marks(), slice, length);
                     done += length;
                   }
                   const int64_t kept = simd::count_marks(marks, count);
                   if (kept == 0) continue;

                   const int64_t within = task % pieces * piece;
                   const int64_t length = std::min(piece, slicing.inner - within);
                   const int64_t position = first / slicing.slices * table.runs() +
                                            table.runs_before(first % slicing.slices);
                   simd::compress(writer.stage(),
                                  reader.read(first * slicing.inner + within, count * length),
                                  marks, count, length * input.width());
                   writer.write(position * slicing.inner + within, kept * length);
                 }
               });
}

Slicing slicing_of(const Shape& shape, std::optional<int> axis) {
  if (!axis) return {1, element_count(shape), 1};
  return {element_count(IntArray(shape).first(*axis)), shape[*axis],
          element_count(IntArray(shape).subspan(*axis + 1))};
}

}  // namespace

void run(const CompactRuns& step, const Plan& plan) {
  const Array input = Array::of(step.input, plan);
  const Slicing slicing = slicing_of(input.shape, step.axis);
  IndexArrays indices{.slices = slicing.slices};
  if (step.inverse) indices.inverse = Array::of(*step.inverse, plan);
  if (step.lengths) indices.lengths = Array::of(step.lengths->capacity, plan);
  indices.stores = stores_for(indices.traffic(input));

  int64_t runs = 0;
  if (slicing.outer == 1 && slicing.inner * input.width() <= run_block_bytes) {
    runs = compact_in_one_pass(input, slicing, Array::of(step.values.capacity, plan), indices);
  } else {
    const RunTable table(input, slicing);
    runs = table.runs();
    table.write_indices(indices);
    copy_marked_slices(input, slicing, table, Array::of(step.values.result(runs), plan),
                       indices.stores);
  }
  std::memcpy(plan.address(step.found), &runs, sizeof runs);
}

}  // namespace foothill::cpu
