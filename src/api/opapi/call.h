#pragma once

// What the generated entry points of every operator are made of.

#include <cstdint>
#include <initializer_list>
#include <optional>
#include <string_view>
#include <vector>

#include "aclnn/acl_meta.h"
#include "ops/catalogue.h"
#include "runtime/executor.h"

namespace foothill::api {

/// Turns one call's descriptors into the values that its planner takes, and checks what holds for
/// every operator: type, format, rank and size. All inputs come before any output.
class Call {
 public:
  explicit Call(const ops::Operator& declaration);

  Plan& plan() { return executor_.plan; }

  /// Replaces the operator's own types, for a tensor such as an index.
  using Types = std::optional<TypeSet>;

  Tensor input(std::string_view name, const aclTensor* tensor, Types types);
  Tensor output(std::string_view name, const aclTensor* tensor, Types types);
  std::optional<Tensor> optional_input(std::string_view name, const aclTensor* tensor, Types types);
  std::optional<Tensor> optional_output(std::string_view name, const aclTensor* tensor,
                                        Types types);

  /// An input that may be labelled FRACTAL_NZ, as aclnnTransMatmulWeight leaves it.
  Tensor weight(std::string_view name, const aclTensor* tensor, Types types);
  /// One that may also be INT4.
  Tensor packed_weight(std::string_view name, const aclTensor* tensor, Types types);

  std::vector<Tensor> inputs(std::string_view name, const aclTensorList* list, Types types);
  std::vector<Tensor> outputs(std::string_view name, const aclTensorList* list, Types types);
  /// A null member becomes a FLOAT tensor of shape [0].
  std::vector<Tensor> optional_inputs(std::string_view name, const aclTensorList* list,
                                      Types types);

  /// For an option that is not supported, and so must be null. An array may also be empty.
  void refuse(std::string_view name, const aclTensor* tensor);
  static void refuse(std::string_view name, const aclIntArray* array);

  static Scalar scalar(std::string_view name, const aclScalar* value);
  static std::optional<Scalar> optional_scalar(std::string_view name, const aclScalar* value);
  static std::vector<Scalar> scalars(std::string_view name, const aclScalarList* list);
  static std::vector<bool> truths(std::string_view name, const aclBoolArray* array);
  static std::vector<int64_t> integers(std::string_view name, const aclIntArray* array);
  /// Null is taken as empty.
  static std::vector<int64_t> optional_integers(std::string_view name, const aclIntArray* array);
  static ElementType element_type(std::string_view name, int32_t data_type);

  runtime::Executor finish() && { return std::move(executor_); }

 private:
  enum class Storage : uint8_t { plain, weight, packed_weight };

  Tensor read(runtime::TensorSlot slot, std::string_view name, Types types,
              Storage storage = Storage::plain);
  std::vector<Tensor> read_list(runtime::TensorSlot slot, std::string_view name,
                                const aclTensorList* list, Types types, bool may_have_nulls);
  ElementType accepted_type(std::string_view name, int32_t data_type, Types types) const;

  const ops::Operator& declaration_;
  std::optional<Product> product_;
  TypeSet types_;
  runtime::Executor executor_;
  size_t inputs_ = 0;
  size_t outputs_ = 0;
};

/// A pointer argument that may not be null.
struct Required {
  std::string_view name;
  const void* pointer;
};

/// Phase one. `declaration` indexes the catalogue. A refused call writes nothing.
aclnnStatus prepare(size_t declaration, std::initializer_list<Required> required,
                    uint64_t* workspace_size, aclOpExecutor** executor,
                    FunctionRef<void(Call&)> plan, Origin origin = Origin::here());

/// Phase two.
aclnnStatus launch(void* workspace, uint64_t workspace_size, aclOpExecutor* executor,
                   aclrtStream stream, Origin origin = Origin::here());

}  // namespace foothill::api
