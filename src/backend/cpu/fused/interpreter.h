#pragma once

#include "backend/cpu/fused/program.h"
#include "backend/cpu/scratch.h"

namespace foothill::cpu {

/// One thread's registers, and its way through some tiles.
class Interpreter {
 public:
  using Addresses = std::array<std::byte*, Fused::most_views>;

  Interpreter(const Fused& step, const Program& program, const Strips& strips,
              const Addresses& addresses, Stores stores);
  Interpreter(const Interpreter&) = delete;
  Interpreter& operator=(const Interpreter&) = delete;
  ~Interpreter();

  void run(int64_t first_tile, int64_t last_tile);

 private:
  /// Where a stage has got to.
  struct Site {
    const PerView& offsets;
    simd::BlockSize size;
    bool is_per_line;
    bool is_first;
  };

  /// What a register was last refreshed from.
  struct Source {
    const std::byte* data = nullptr;
    simd::BlockSize size{0, 0};
  };

  void run(const Stage& stage, const Site& site);
  simd::Block block_of(int place, const Site& site) const;
  Stores stores_to(int place, const simd::Block& block) const;
  void move(const Instruction& instruction, const Site& site);
  void apply(const Instruction& instruction, const Site& site) const;
  void chain(const Instruction& instruction, const Site& site);
  void fold(const Instruction& instruction, const Site& site) const;
  void add_up(const Instruction& instruction, const Site& site) const;

  const Fused& step_;
  const Program& program_;
  const Strips& strips_;
  const Addresses& addresses_;
  Stores stores_;
  Scratch registers_;
  Scratch row_sums_;
  Scratch links_;
  Scratch sources_;
};

}  // namespace foothill::cpu
