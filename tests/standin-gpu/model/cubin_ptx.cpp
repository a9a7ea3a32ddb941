#include "model/cubin_ptx.h"

#include <elf.h>

#include <algorithm>
#include <string_view>

#include "common/bytes.h"

namespace standin {

std::optional<std::string> PtxOfCubin(const char* cubin) {
  const auto header = ReadAs<Elf64_Ehdr>(cubin);
  const auto section = [&](std::size_t index) {
    return ReadAs<Elf64_Shdr>(cubin + header.e_shoff + (index * header.e_shentsize));
  };
  for (std::size_t index = 0; index < header.e_shnum; ++index) {
    const Elf64_Shdr each = section(index);
    const std::string_view name = cubin + section(header.e_shstrndx).sh_offset + each.sh_name;
    if (name != ".nv_debug_ptx_txt") continue;
    std::string text(cubin + each.sh_offset, each.sh_size);
    std::ranges::replace(text, '\0', '\n');
    return text;
  }
  return std::nullopt;
}

}  // namespace standin
