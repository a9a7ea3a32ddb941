// Moves pageable memory through a ring of pinned blocks, so that the host's copying overlaps the
// device's. A block is not touched again until the copy that used it has ended.
#pragma once

#include <cstddef>
#include <memory>
#include <span>
#include <vector>

#include "device/device.h"

namespace gpubench {

// Serves any streams of its device, which it must not outlive.
class StagingPool {
 public:
  static constexpr std::size_t kBlocks = 4;
  static constexpr std::size_t kBlockBytes = std::size_t{2} << 20U;

  explicit StagingPool(Device& device, std::size_t blocks = kBlocks,
                       std::size_t block_bytes = kBlockBytes);

  // Returns once `from` may be overwritten. It waits for the device only if every block is in use.
  void upload(Stream& stream, BufferOffset to, std::span<const std::byte> from);
  // Returns once `to` is filled.
  void download(Stream& stream, std::span<std::byte> to, BufferOffset from);

 private:
  struct Block {
    Buffer buffer;
    std::span<std::byte> bytes;
    std::unique_ptr<Marker> last_use;
  };

  // The block that has been out of use the longest, once it is free.
  Block& next_block();

  std::vector<Block> blocks_;
  std::size_t block_bytes_;
  std::size_t turn_ = 0;
};

}  // namespace gpubench
