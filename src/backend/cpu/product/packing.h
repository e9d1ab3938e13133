#pragma once

#include "backend/cpu/product/product.h"
#include "backend/cpu/simd/gemm.h"

namespace foothill::cpu {

/// Chooses the register kernel for a product, and lays parts of the operands out as that takes
/// them. Each part is given by where it begins and its size.
class Packing {
 public:
  static constexpr int64_t most_depth = 2048;

  explicit Packing(const Product& product);

  const simd::GemmKernel& kernel() const { return kernel_; }
  /// How many steps in depth the kernel takes as one.
  int64_t group() const { return group_; }
  /// The kernel's own depth for some steps. Packing pads it with zeros.
  int64_t packed_depth(int64_t depth) const {
    return round_up(ceil_divide(depth, group()), kernel_.depth_unit);
  }

  /// In bytes. The extra line keeps the rows out of each other's cache sets.
  int64_t left_stride(int64_t depth) const {
    return round_up(packed_depth(depth), 2 * simd::chunk_length) * size_of(compute_type_) +
           cache_line;
  }

  bool reads_left_in_place(const Product& product) const;
  /// Whether the whole right matrix is stored as one panel.
  bool is_panel(const Product& product) const;

  /// It is in `room` if it is not stored so.
  Block left_part(std::byte* room, const Product& product, BlockSize first, BlockSize size) const;

  void pack_right(std::byte* panels, const Product& product, BlockSize first, BlockSize size) const;

 private:
  void pack_by_copying(std::byte* panels, const Product& product, const Matrix& right,
                       std::span<const int64_t> starts, BlockSize size) const;
  void pack_in_groups(std::byte* panels, Matrix source, std::span<const int64_t> starts,
                      BlockSize size) const;

  ElementType compute_type_;
  /// The type of the kernel's operands.
  ElementType taken_;
  int64_t group_;
  simd::GemmKernel kernel_;
};

}  // namespace foothill::cpu
