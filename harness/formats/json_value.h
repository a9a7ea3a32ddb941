#pragma once

#include "core/json/reader.h"

namespace gpubench {

// A file of results.
struct JsonFile : JsonReader {
  JsonFile(std::string text, std::string long_list)
      : JsonReader(std::move(text), JsonRules::tolerant, std::move(long_list)) {}
};

}  // namespace gpubench
