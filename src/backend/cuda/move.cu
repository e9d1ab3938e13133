// Copies and fills, which depend only on an element's width.

#include "backend/cuda/kernel.h"

namespace foothill::cuda {
namespace {

template <typename Word>
struct MovePack {
  PackWalk walk;
  std::byte* target;
  std::byte* source;

  FOOTHILL_PORTABLE void operator()(int64_t pack) const {
    const auto [offsets, first, count] = walk.at(pack);
    store(load<Word, lanes_of<Word>>(source + offsets[1], walk.stride(1), count),
          target + offsets[0], walk.stride(0), count);
  }
};

template <typename Word>
struct FillPack {
  PackWalk walk;
  std::byte* target;
  Pack<Word, lanes_of<Word>> values;

  FOOTHILL_PORTABLE void operator()(int64_t pack) const {
    const PackWalk::Place place = walk.at(pack);
    store(values, target + place.offsets[0], walk.stride(0), place.count);
  }
};

/// A block reads a square along the source's memory, and writes it along the target's.
template <typename Word>
struct TransposeTile {
  static constexpr int lanes = lanes_of<Word>;
  static constexpr int side = sizeof(Word) <= 4 ? 64 : 32;
  static constexpr int phases = 2;
  struct Shared {
    /// The padding spreads a column over the banks.
    Word tile[side][side + (sizeof(Word) < 4 ? 4 / sizeof(Word) : 1)];
  };

  Indexer matrices;
  /// The loops along which the source and the target are contiguous, and their numbers of tiles.
  Loop read;
  Loop written;
  Divisor tiles_read;
  Divisor tiles_written;
  std::byte* target;
  std::byte* source;

  FOOTHILL_PORTABLE void operator()(int phase, int64_t block, int member, Shared& shared) const {
    const auto [rest, column] = tiles_written.divide(block);
    const auto [matrix, row] = tiles_read.divide(rest);
    const Offsets offsets = matrices.at(matrix);
    const bool reads = phase == 0;
    const Loop& along = reads ? read : written;
    const Loop& across = reads ? written : read;
    const int operand = reads ? 1 : 0;

    for (int pack = member; pack < side * side / lanes; pack += block_threads) {
      const int line = pack / (side / lanes);
      const int lane = pack % (side / lanes) * lanes;
      const int64_t outer = (reads ? column : row) * side + line;
      const int64_t inner = (reads ? row : column) * side + lane;
      if (outer >= across.extent || inner >= along.extent) continue;
      const int count = along.extent - inner < lanes ? along.extent - inner : lanes;
      std::byte* first = (reads ? source : target) + offsets[operand] +
                         outer * across.strides[operand] + inner * sizeof(Word);
      Pack<Word, lanes> words;
      if (reads) words = load<Word, lanes>(first, sizeof(Word), count);
      FOOTHILL_UNROLL
      for (int k = 0; k < lanes; ++k) {
        if (reads) shared.tile[line][lane + k] = words.lane[k];
        if (!reads) words.lane[k] = shared.tile[k < count ? lane + k : lane][line];
      }
      if (!reads) store(words, first, sizeof(Word), count);
    }
  }
};

/// A narrower matrix would leave most of a tile's threads idle.
constexpr int64_t least_transposed = 8;

/// The loop along which the input is contiguous, if tiles would serve the copy.
std::optional<int> transposed_level(const LoopNest& nest, const Array& input, const Array& output) {
  const Loop* read = std::find_if(
      nest.begin(), nest.end(), [&](const Loop& loop) { return loop.strides[1] == input.width(); });
  if (read == nest.end()) return std::nullopt;
  const Loop& written = nest.back();
  if (written.strides[0] != output.width() || written.strides[1] <= input.width() ||
      std::min(read->extent, written.extent) < least_transposed) {
    return std::nullopt;
  }
  return static_cast<int>(read - nest.begin());
}

template <typename Word>
void transpose(Stream& stream, LoopNest nest, int level, const Array& input, const Array& output) {
  const Loop written = take_innermost(nest);
  const Loop read = nest.take(level);
  const int64_t rows = ceil_divide(read.extent, TransposeTile<Word>::side);
  const int64_t columns = ceil_divide(written.extent, TransposeTile<Word>::side);
  launch_blocks(stream, iteration_count(nest) * rows * columns,
                TransposeTile<Word>{Indexer(nest), read, written, Divisor(rows), Divisor(columns),
                                    output.data, input.data});
}

/// Its axes lie in memory in the same order as the model's.
Array temporary_like(Stream& stream, const Array& model, ElementType type) {
  Array array = stream.temporary(type, model.shape);
  for (int axis = 0; axis < model.shape.size(); ++axis) {
    array.strides[axis] = array.width();
    for (int other = 0; other < model.shape.size(); ++other) {
      if (std::pair(model.strides[other], other) < std::pair(model.strides[axis], axis))
        array.strides[axis] *= model.shape[other];
    }
  }
  return array;
}

}  // namespace

void copy(Stream& stream, const Array& input, const Array& output) {
  const LoopNest nest = simplified_loops(output, input);
  const std::optional<int> transposed = transposed_level(nest, input, output);
  if (input.type != output.type) {
    if (!transposed) return convert(stream, input, output);
    // Two coalesced passes, as one would read each element from a different cache line.
    const Array reordered = temporary_like(stream, output, input.type);
    copy(stream, input, reordered);
    return convert(stream, reordered, output);
  }
  if (nest.size() == 1 && nest[0].strides == Offsets{output.width(), output.width()}) {
    if (input.data != output.data) stream.copy(output.data, input.data, output.bytes());
    return;
  }
  for_word(output.type, [&](auto word) {
    using Word = decltype(word);
    if (transposed) return transpose<Word>(stream, nest, *transposed, input, output);
    const PackWalk walk(nest, lanes_of<Word>);
    launch_threads(stream, walk.count(), MovePack<Word>{walk, output.data, input.data});
  });
}

Array made_dense(Stream& stream, const Array& input, ElementType type) {
  if (input.type == type && input.is_contiguous()) return input;
  const Array dense = stream.temporary(type, input.shape);
  copy(stream, input, dense);
  return dense;
}

void produce_dense(Stream& stream, const Array& output, ElementType type,
                   FunctionRef<void(const Array&)> produce) {
  if (output.type == type && output.is_contiguous()) return produce(output);
  const Array dense = stream.temporary(type, output.shape);
  produce(dense);
  copy(stream, dense, output);
}

bool run(Stream& stream, const Copy& step, const Plan& plan) {
  Array input = Array::of(step.input, plan);
  for (int axis = 0; axis < input.shape.size(); ++axis) {
    if (step.reversed[axis]) input = input.reversed(axis);
  }
  copy(stream, input, Array::of(step.output, plan));
  return true;
}

void fill(Stream& stream, const Scalar& value, const Array& output) {
  for_word(output.type, [&](auto word) {
    using Word = decltype(word);
    FillPack<Word> body{PackWalk(simplified_loops(output), lanes_of<Word>), output.data, {}};
    for (Word& lane : body.values.lane) std::memcpy(&lane, value.data(), sizeof lane);
    launch_threads(stream, body.walk.count(), body);
  });
}

bool run(Stream& stream, const Fill& step, const Plan& plan) {
  fill(stream, step.value.to(step.output.type), Array::of(step.output, plan));
  return true;
}

bool run(Stream& stream, const Literal& step, const Plan& plan) {
  // CUDA has read pageable memory by the time that this returns.
  stream.copy(plan.address(step.output), step.values.data(), step.values.size() * sizeof(int64_t));
  return true;
}

}  // namespace foothill::cuda
