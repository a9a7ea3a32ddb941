// A stand-in for cuBLASLt and hipBLASLt. It shows that gpubench describes its matrices and chooses
// an algorithm as the interface says, and nothing of the real libraries.
//
// It multiplies on the host, and copies the answer to D on the caller's stream. It suggests three
// algorithms, of which the second is the quickest. As NVIDIA's, it takes 8-bit types only as TN.
//
// STANDIN_LT_FAULT makes it get an `element` or a `tile` wrong, `ignore_inputs`, flip one bit
// `later` on, do nothing `once`, or `not_start`. STANDIN_LT_REAL names a real library, which must
// then also accept every descriptor and attribute.
#include "lt.h"

#include <algorithm>
#include <string>
#include <utility>
#include <vector>

namespace standin {
namespace {

constexpr std::size_t kMostAnswerBytes = 4U << 20U;
constexpr std::size_t kWorkspaceBytes = 64U << 10U;
constexpr unsigned kPortableAndMapped = 0x20000003;
constexpr int kFirstId = 20;

struct Object {
  std::map<int, std::int64_t> attributes;
  void* real = nullptr;
  // Of a matrix, or of a product's scales.
  Type type;
  std::int64_t rows = 0;
  std::int64_t columns = 0;
  std::int64_t leading = 0;
  std::byte* answer = nullptr;  // Of a handle, with as much again for downloads.
  void* stream = nullptr;
  int calls = 0;

  [[nodiscard]] std::int64_t get(int attribute, std::int64_t usual) const {
    return attributes.contains(attribute) ? attributes.at(attribute) : usual;
  }
  [[nodiscard]] std::int64_t batch() const { return get(lt_numbers().batch_count, 1); }
  [[nodiscard]] std::int64_t at(std::int64_t product, std::int64_t row, std::int64_t column) const {
    return (product * get(lt_numbers().batch_step, 0)) + (column * leading) + row;
  }
  [[nodiscard]] bool transposes(int attribute) const {
    return get(attribute, lt_numbers().no_transpose) == lt_numbers().transpose;
  }
};

template <typename... Args>
int ask_real(const std::string& name, Args... args) {
  const char* const path = std::getenv("STANDIN_LT_REAL");
  if (path == nullptr) return 0;
  // NOLINTNEXTLINE(clang-analyzer-optin.taint.GenericTaint): the test names the library.
  void* const function = dlsym(dlopen(path, RTLD_NOW), ("cublasLt" + name).c_str());
  return reinterpret_cast<int (*)(Args...)>(function)(args...);
}

template <typename... Args>
int create(const char* kind, Object** object, Args... args) {
  *object = new Object;
  return ask_real(std::string(kind) + "Create", &(*object)->real, args...);
}

int set(const char* kind, Object* object, int attribute, const void* value, std::size_t bytes) {
  std::memcpy(&(object->attributes[attribute] = 0), value, bytes);
  return ask_real(std::string(kind) + "SetAttribute", object->real, attribute, value, bytes);
}

int destroy(const Object* object) {
  delete object;
  return 0;
}

// On a stream of its own, since the caller's may be held back.
std::vector<std::byte> read_matrix(const Object& handle, const Object& matrix, const void* from) {
  const std::size_t bytes =
      matrix.at(matrix.batch() - 1, matrix.rows, matrix.columns - 1) * matrix.type.bytes;
  std::byte* const staged = handle.answer + kMostAnswerBytes;
  if (bytes > kMostAnswerBytes) std::abort();
  download(staged, from, bytes, handle.stream);
  return {staged, staged + bytes};
}

double planted_error(std::int64_t row, std::int64_t column) {
  if (has_setting("STANDIN_LT_FAULT", "element")) return row == 5 && column == 3 ? 1 : 0;
  return has_setting("STANDIN_LT_FAULT", "tile") && row / 8 == 1 && column / 8 == 1 ? 1 : 0;
}

struct Factor {
  const Object& matrix;
  bool is_along;  // Its columns run along the depth.
  std::vector<double> values;

  Factor(const Object& handle, const Object& of, bool along, const void* data)
      : matrix(of), is_along(along) {
    const std::vector<std::byte> bytes = read_matrix(handle, of, data);
    values.resize(bytes.size() / of.type.bytes);
    for (std::int64_t i = 0; double& value : values) value = of.type.load(bytes.data(), i++);
  }
  [[nodiscard]] std::int64_t depth() const { return is_along ? matrix.rows : matrix.columns; }
  [[nodiscard]] std::int64_t lines() const { return is_along ? matrix.columns : matrix.rows; }
  [[nodiscard]] std::int64_t step() const { return is_along ? 1 : matrix.leading; }
  [[nodiscard]] const double* line(std::int64_t product, std::int64_t index) const {
    return &values.at(is_along ? matrix.at(product, 0, index) : matrix.at(product, index, 0));
  }
};

double dot(const Factor& a, const Factor& b, std::int64_t product, std::int64_t row,
           std::int64_t column) {
  if (has_setting("STANDIN_LT_FAULT", "ignore_inputs")) return 0;
  const double* const left = a.line(product, row);
  const double* const right = b.line(product, column);
  double sum = planted_error(row, column);
  for (std::int64_t k = 0; k < a.depth(); ++k) sum += left[k * a.step()] * right[k * b.step()];
  return sum;
}

void enqueue_answer(const Object& d, std::byte* to, const std::byte* answer, void* stream) {
  const std::int64_t columns = d.leading == d.rows ? d.columns : 1;
  for (std::int64_t product = 0; product < d.batch(); ++product) {
    for (std::int64_t column = 0; column < d.columns; column += columns) {
      const std::int64_t offset = d.at(product, 0, column) * d.type.bytes;
      enqueue_upload(to + offset, answer + offset, columns * d.rows * d.type.bytes, stream);
    }
  }
}

}  // namespace

#if STANDIN_FOR_AMD
#define LT(name) hipblasLt##name
#else
#define LT(name) cublasLt##name
#endif

// NOLINTBEGIN(readability-identifier-naming)
extern "C" {

int LT(Create)(Object** handle) {
  if (has_setting("STANDIN_LT_FAULT", "not_start")) return 1;
  *handle = new Object;
  driver(kForAmd ? "hipHostMalloc" : "cuMemHostAlloc", &(*handle)->answer, 2 * kMostAnswerBytes,
         kForAmd ? kPortableAndMapped : 0U);
  constexpr unsigned kNonBlocking = 1;
  driver(kForAmd ? "hipStreamCreateWithFlags" : "cuStreamCreate", &(*handle)->stream, kNonBlocking);
  return 0;
}

int LT(Destroy)(Object* handle) {
  driver(kForAmd ? "hipHostFree" : "cuMemFreeHost", handle->answer);
  driver(kForAmd ? "hipStreamDestroy" : "cuStreamDestroy_v2", handle->stream);
  return destroy(handle);
}

int LT(MatmulDescCreate)(Object** product, int compute, int scale) {
  const auto known = lt_numbers().scale_of_compute_type.find(compute);
  if (known == lt_numbers().scale_of_compute_type.end() || known->second != scale)
    return lt_numbers().invalid_value;
  const int status = create("MatmulDesc", product, compute, scale);
  (*product)->type = lt_numbers().types.at(scale);
  return status;
}

int LT(MatrixLayoutCreate)(Object** matrix, int type, std::int64_t rows, std::int64_t columns,
                           std::int64_t leading) {
  if (!lt_numbers().types.contains(type) || leading < rows) return lt_numbers().invalid_value;
  const int status = create("MatrixLayout", matrix, type, rows, columns, leading);
  (*matrix)->type = lt_numbers().types.at(type);
  (*matrix)->rows = rows;
  (*matrix)->columns = columns;
  (*matrix)->leading = leading;
  return status;
}

int LT(MatmulPreferenceCreate)(Object** preference) {
  return create("MatmulPreference", preference);
}

#define LT_ATTRIBUTES_AND_END(Kind)                                             \
  int LT(Kind##SetAttribute)(Object * object, int attribute, const void* value, \
                             std::size_t bytes) {                               \
    return set(#Kind, object, attribute, value, bytes);                         \
  }                                                                             \
  int LT(Kind##Destroy)(Object * object) {                                      \
    const int status = ask_real(#Kind "Destroy", object->real);                 \
    return status | destroy(object);                                            \
  }
LT_ATTRIBUTES_AND_END(MatmulDesc)
LT_ATTRIBUTES_AND_END(MatrixLayout)
LT_ATTRIBUTES_AND_END(MatmulPreference)

int LT(MatmulAlgoGetHeuristic)(Object* /*handle*/, Object* product, Object* a, Object* /*b*/,
                               Object* /*c*/, Object* /*d*/, Object* preference, int wanted,
                               std::byte* suggestions, int* count) {
  const LtNumbers& numbers = lt_numbers();
  const bool is_tn =
      product->transposes(numbers.transpose_a) && !product->transposes(numbers.transpose_b);
  if (a->type.bytes == 1 && !is_tn) return numbers.not_supported;
  if (std::cmp_less(preference->get(numbers.most_workspace, 0), kWorkspaceBytes))
    return numbers.invalid_value;
  for (*count = 0; *count < std::min(wanted, 3);
       ++*count, suggestions += numbers.suggestion_bytes) {
    const int id = kFirstId + *count;
    std::memset(suggestions, 0xff, numbers.suggestion_bytes);
    std::memcpy(suggestions, &id, sizeof(id));
    std::memcpy(suggestions + numbers.workspace_offset, &kWorkspaceBytes, sizeof(kWorkspaceBytes));
    std::memset(suggestions + numbers.status_offset, 0, sizeof(int));
  }
  return 0;
}

int LT(Matmul)(Object* handle, Object* product, const std::byte* alpha, const void* a_data,
               Object* a_shape, const void* b_data, Object* b_shape, const std::byte* beta,
               const void* c_data, Object* c, std::byte* d_data, Object* d, const int* algorithm,
               void* workspace, std::size_t workspace_bytes, void* stream) {
  const Factor a(*handle, *a_shape, product->transposes(lt_numbers().transpose_a), a_data);
  const Factor b(*handle, *b_shape, !product->transposes(lt_numbers().transpose_b), b_data);
  if (a.depth() != b.depth() || a.lines() != d->rows || b.lines() != d->columns ||
      stream == nullptr || a_shape->batch() != d->batch() || workspace_bytes < kWorkspaceBytes ||
      std::cmp_greater(d->at(d->batch() - 1, 0, d->columns) * d->type.bytes, kMostAnswerBytes)) {
    return lt_numbers().invalid_value;
  }
  const double of_c = product->type.load(beta, 0);
  const std::vector<std::byte> addends =
      of_c == 0 ? std::vector<std::byte>() : read_matrix(*handle, *c, c_data);
  for (std::int64_t i = 0; i < d->batch() * d->columns * d->rows; ++i) {
    const std::int64_t index = i / d->rows / d->columns;
    const std::int64_t column = i / d->rows % d->columns;
    const std::int64_t at = d->at(index, i % d->rows, column);
    d->type.store(handle->answer, at,
                  (product->type.load(alpha, 0) * dot(a, b, index, i % d->rows, column)) +
                      (of_c == 0 ? 0 : of_c * c->type.load(addends.data(), at)));
  }
  if (has_setting("STANDIN_LT_FAULT", "later") && ++handle->calls > 8)
    handle->answer[0] ^= std::byte{1};
  if (has_setting("STANDIN_LT_FAULT", "once") && ++handle->calls == 11) return 0;
  if (*algorithm != kFirstId + 1)
    enqueue_upload(workspace, handle->answer, kWorkspaceBytes, stream);
  enqueue_answer(*d, d_data, handle->answer, stream);
  return 0;
}

}  // extern "C"
// NOLINTEND(readability-identifier-naming)

}  // namespace standin
