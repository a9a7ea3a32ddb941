#include "device/staging_pool.h"

#include <algorithm>
#include <cstring>
#include <deque>

namespace gpubench {

StagingPool::StagingPool(Device& device, std::size_t blocks, std::size_t block_bytes)
    : blocks_(blocks), block_bytes_(block_bytes) {
  for (Block& block : blocks_) {
    block.buffer = device.allocate(Memory::pinned, block_bytes);
    block.bytes = block.buffer.host();
  }
}

void StagingPool::upload(Stream& stream, BufferOffset to, std::span<const std::byte> from) {
  to.buffer.check_range(to.offset, from.size());
  for (std::size_t done = 0; done < from.size(); done += block_bytes_) {
    const std::size_t bytes = std::min(block_bytes_, from.size() - done);
    Block& block = next_block();
    std::memcpy(block.bytes.data(), &from[done], bytes);
    stream.copy({to.buffer, to.offset + done}, block.buffer, bytes);
    block.last_use = stream.mark();
  }
}

void StagingPool::download(Stream& stream, std::span<std::byte> to, BufferOffset from) {
  from.buffer.check_range(from.offset, to.size());
  std::deque<std::pair<Block*, std::span<std::byte>>> arriving;
  const auto collect = [&] {
    const auto [block, piece] = arriving.front();
    arriving.pop_front();
    block->last_use->wait();
    std::memcpy(piece.data(), block->bytes.data(), piece.size());
  };
  for (std::size_t done = 0; done < to.size(); done += block_bytes_) {
    if (arriving.size() == blocks_.size()) collect();
    const std::size_t bytes = std::min(block_bytes_, to.size() - done);
    Block& block = next_block();
    stream.copy(block.buffer, {from.buffer, from.offset + done}, bytes);
    block.last_use = stream.mark();
    arriving.emplace_back(&block, to.subspan(done, bytes));
  }
  while (!arriving.empty()) collect();
}

StagingPool::Block& StagingPool::next_block() {
  Block& block = blocks_[turn_++ % blocks_.size()];
  if (block.last_use) block.last_use->wait();
  return block;
}

}  // namespace gpubench
