// Tiles 0 to 3 hold two rows of two blocks of sums, 4 and 5 the left operands of those rows, and 6
// and 7 the right operands of those columns. The instructions are written out, as GCC 12's
// intrinsics do not say which memory they touch.

#include "backend/cpu/simd/amx.h"

#ifdef __x86_64__

#include <cpuid.h>
#include <sys/syscall.h>
#include <unistd.h>

#include <array>

namespace foothill::cpu::simd {
namespace {

/// A tile has at most this many rows of this many 32-bit words.
constexpr int64_t tile_side = 16;
constexpr int64_t word_bytes = 4;
constexpr int64_t tile_row_bytes = tile_side * word_bytes;

struct alignas(64) TileShapes {
  uint8_t palette = 1;
  std::array<uint8_t, 15> reserved{};
  std::array<uint16_t, 16> row_bytes{};
  std::array<uint8_t, 16> rows{};
};

void shape_tiles(int64_t rows) {
  const int64_t upper = std::min(rows, tile_side);
  const int64_t lower = rows - upper;
  TileShapes shapes;
  for (int k = 0;
       const int64_t height : {upper, upper, lower, lower, upper, lower, tile_side, tile_side}) {
    shapes.row_bytes[k] = height > 0 ? tile_row_bytes : 0;
    shapes.rows[k++] = static_cast<uint8_t>(height);
  }
  asm volatile("ldtilecfg %0" : : "m"(shapes));
}

template <int Tile>
void load_tile(const std::byte* rows, int64_t stride) {
  asm volatile("tileloadd (%0,%1,1), %%tmm%c2" : : "r"(rows), "r"(stride), "i"(Tile) : "memory");
}

template <int Tile>
void begin_sums(Block product, bool accumulate) {
  if (accumulate)
    return load_tile<Tile>(product.at(Tile / 2 * tile_side, Tile % 2 * tile_side),
                           product.row_stride);
  asm volatile("tilezero %%tmm%c0" : : "i"(Tile));
}

template <ElementType Operands, int Tile>
void add_tile_product() {
  if constexpr (Operands == ElementType::bfloat16) {  // NOLINT(bugprone-branch-clone)
    asm volatile("tdpbf16ps %%tmm%c2, %%tmm%c1, %%tmm%c0"
                 :
                 : "i"(Tile), "i"(4 + Tile / 2), "i"(6 + Tile % 2));
  } else {
    asm volatile("tdpbssd %%tmm%c2, %%tmm%c1, %%tmm%c0"
                 :
                 : "i"(Tile), "i"(4 + Tile / 2), "i"(6 + Tile % 2));
  }
}

template <int Tile>
void store_sums(Block product) {
  asm volatile("tilestored %%tmm%c2, (%0,%1,1)"
               :
               : "r"(product.at(Tile / 2 * tile_side, Tile % 2 * tile_side)),
                 "r"(product.row_stride), "i"(Tile)
               : "memory");
}

template <ElementType Operands, int... Sums>
void multiply_tiles(Block product, Block left, const std::byte* panel, int64_t depth,
                    bool accumulate) {
  constexpr bool is_tall = ((Sums == 2) || ...);
  constexpr bool is_wide = ((Sums == 1) || ...);
  constexpr int64_t panel_stride = (is_wide ? 2 : 1) * tile_row_bytes;
  (begin_sums<Sums>(product, accumulate), ...);
  for (int64_t k = 0; k < depth; k += tile_side) {
    load_tile<4>(left.at(0, k), left.row_stride);
    load_tile<6>(panel + k * panel_stride, panel_stride);
    if (is_wide) load_tile<7>(panel + k * panel_stride + tile_row_bytes, panel_stride);
    if (is_tall) load_tile<5>(left.at(tile_side, k), left.row_stride);
    (add_tile_product<Operands, Sums>(), ...);
  }
  (store_sums<Sums>(product), ...);
}

template <ElementType Operands>
void sweep_tiles(Block product, Block left, const std::byte* panels, BlockSize size, int64_t depth,
                 bool accumulate, Lookahead& ahead) {
  const bool is_tall = size.rows > tile_side;
  const auto wide = is_tall ? multiply_tiles<Operands, 0, 1, 2, 3> : multiply_tiles<Operands, 0, 1>;
  const auto narrow = is_tall ? multiply_tiles<Operands, 0, 2> : multiply_tiles<Operands, 0>;
  shape_tiles(size.rows);
  for (int64_t column = 0; column < size.columns; column += 2 * tile_side) {
    ahead.advance();
    (size.columns - column > tile_side ? wide : narrow)(
        product.from(0, column), left, panels + column * depth * word_bytes, depth, accumulate);
  }
  // Other code on this thread may use the unit, and tiles in use slow each switch of context.
  asm volatile("tilerelease");
}

bool may_use_amx() {
  constexpr unsigned bf16_tile_and_int8 = 1U << 22 | 1U << 24 | 1U << 25;
  // Linux's ARCH_REQ_XCOMP_PERM and XFEATURE_XTILEDATA. It gives room for the tiles on request.
  constexpr int request_permission = 0x1023;
  constexpr int tile_data = 18;
  unsigned unused = 0;
  unsigned features = 0;
  __get_cpuid_count(7, 0, &unused, &unused, &unused, &features);
  return (features & bf16_tile_and_int8) == bf16_tile_and_int8 &&
         syscall(SYS_arch_prctl, request_permission, tile_data) == 0;
}

}  // namespace

std::optional<GemmKernel> amx_kernel(ElementType operands) {
  static const bool is_usable = may_use_amx();
  if (!is_usable) return std::nullopt;
  return GemmKernel{.rows = 2 * tile_side,
                    .lanes = tile_side,
                    .columns = 2 * tile_side,
                    .sweep = operands == ElementType::bfloat16 ? sweep_tiles<ElementType::bfloat16>
                                                               : sweep_tiles<ElementType::int8>,
                    .depth_unit = tile_side};
}

}  // namespace foothill::cpu::simd

#endif
