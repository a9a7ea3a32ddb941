// A cubin with line information, as Triton's have, keeps the PTX that it was made from.
#pragma once

#include <optional>
#include <string>

namespace standin {

std::optional<std::string> PtxOfCubin(const char* cubin);

}  // namespace standin
