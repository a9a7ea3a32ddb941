// A reader for https://github.com/huggingface/safetensors files.
#pragma once

#include <cstdint>
#include <filesystem>
#include <map>
#include <string>
#include <vector>

#include "core/dtype.h"

namespace gpubench {

using Shape = std::vector<std::int64_t>;

// Every member throws InputError, naming the file, if it is damaged or lacks what is asked for.
class Safetensors {
 public:
  struct Tensor {
    std::string type;  // As the file spells it: F32, BF16, I64.
    Shape shape;
    std::size_t offset = 0;
    std::size_t bytes = 0;
  };

  explicit Safetensors(const std::filesystem::path& path);

  [[nodiscard]] const std::map<std::string, Tensor>& tensors() const { return tensors_; }
  [[nodiscard]] const std::map<std::string, std::string>& metadata() const { return metadata_; }
  [[nodiscard]] const Tensor& at(const std::string& name) const;
  [[nodiscard]] Dtype float_type(const std::string& name) const;
  [[nodiscard]] std::vector<float> floats(const std::string& name) const;
  [[nodiscard]] std::string hash() const;
  [[noreturn]] void refuse(const std::string& problem) const;

 private:
  void read_header();

  std::filesystem::path path_;
  std::string content_;
  std::map<std::string, Tensor> tensors_;
  std::map<std::string, std::string> metadata_;
};

}  // namespace gpubench
