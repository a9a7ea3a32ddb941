#pragma once

namespace standin {

// While this lives, touching memory that the device has no access to ends the process, as a page
// fault on a real GPU does.
class AddressSpace {
 public:
  explicit AddressSpace(int device);
  ~AddressSpace();
  AddressSpace(const AddressSpace&) = delete;
  AddressSpace& operator=(const AddressSpace&) = delete;

 private:
  void protect_foreign_memory(int protection) const;

  int device_;
};

}  // namespace standin
