#pragma once

// Access to an array of any layout as one row-major sequence of elements.

#include <cstddef>
#include <cstdint>

#include "backend/array.h"
#include "backend/cpu/elementwise/line_writer.h"
#include "backend/cpu/scratch.h"

namespace foothill::cpu {

class SequenceReader {
 public:
  SequenceReader(const Array& array, int64_t largest_read);

  /// The elements [first, first + count), side by side. They last until the next read.
  const std::byte* read(int64_t first, int64_t count);

 private:
  const Array& array_;
  bool contiguous_;
  Scratch gathered_;
};

/// Everything has reached the array once the writer is destroyed.
class SequenceWriter {
 public:
  SequenceWriter(const Array& array, int64_t largest_write, Stores stores);

  /// Where to produce the elements for the next write. `LineWriter::slack` applies.
  std::byte* stage() const { return lines_.stage(); }
  void write(int64_t first, int64_t count);

  /// Has `make` write exactly these elements side by side, in their own place if that is best.
  void produce(int64_t first, int64_t count, const auto& make) {
    if (contiguous_ && !streamed_) return make(array_.data + first * array_.width());
    make(stage());
    write(first, count);
  }

  /// Where these elements are, if they are whole cache lines that can be written there at once.
  std::byte* whole_lines(int64_t first, int64_t count) const;

 private:
  const Array& array_;
  bool contiguous_;
  bool streamed_;
  LineWriter lines_;
};

}  // namespace foothill::cpu
