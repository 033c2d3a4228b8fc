// The calls to cuBLAS and cuSOLVER, as NVIDIA documents them: matrices are stored by columns,
// batches are device arrays of device pointers, and the arguments are checked as there.
#include <cublas_v2.h>
#include <cusolverDn.h>

#include <algorithm>
#include <cmath>

#include "tests/cuda/emulator/machine.hpp"

struct cublasContext {
  cudaStream_t stream = nullptr;
};
struct cusolverDnContext {
  cudaStream_t stream = nullptr;
};

namespace {

using emulator::expect;

template <class T>
void expect_array(T* array, std::size_t count) {
  emulator::expect_on_device(static_cast<const void*>(array), count * sizeof(T));
}

/// op(A), of which `rows` × `columns` are used.
template <class T>
struct Matrix {
  Matrix(T* data, int leading, int rows, int columns, bool transposed = false)
      : data(data), down(transposed ? leading : 1), across(transposed ? 1 : leading) {
    expect_array(data, &(*this)(rows - 1, columns - 1) + 1 - data);
  }
  T& operator()(int i, int j) const { return data[i * down + j * across]; }

  T* data;
  std::ptrdiff_t down;
  std::ptrdiff_t across;
};

/// A = UᵀU in the upper triangle. Returns 0, or the order of the first minor that is not positive.
int factor(Matrix<float> a, int n) {
  for (int j = 0; j < n; ++j) {
    for (int i = j + 1; i < n; ++i) a(i, j) = NAN;  // the other triangle is workspace
    for (int i = 0; i <= j; ++i) {
      float sum = a(i, j);
      for (int k = 0; k < i; ++k) sum -= a(k, i) * a(k, j);
      if (i == j && !(sum > 0)) return j + 1;
      a(i, j) = i == j ? std::sqrt(sum) : sum / a(i, i);
    }
  }
  return 0;
}

}  // namespace

cublasStatus_t cublasCreate(cublasHandle_t* handle) {
  *handle = new cublasContext;
  return CUBLAS_STATUS_SUCCESS;
}

cublasStatus_t cublasDestroy(cublasHandle_t handle) {
  delete handle;
  return CUBLAS_STATUS_SUCCESS;
}

cublasStatus_t cublasSetStream(cublasHandle_t handle, cudaStream_t stream) {
  handle->stream = stream;
  return CUBLAS_STATUS_SUCCESS;
}

const char* cublasGetStatusString(cublasStatus_t /*status*/) {
  return "an unsupported value or parameter was passed to the function";
}

cublasStatus_t cublasSgemmStridedBatched(cublasHandle_t handle, cublasOperation_t op_a,
                                         cublasOperation_t op_b, int m, int n, int k,
                                         const float* alpha, const float* a, int lda,
                                         long long stride_a, const float* b, int ldb,
                                         long long stride_b, const float* beta, float* c, int ldc,
                                         long long stride_c, int count) {
  expect(*alpha == 1 && *beta == 0 && op_b == CUBLAS_OP_N,
         "a product that the emulator does not support");
  const bool transposed = op_a != CUBLAS_OP_N;
  if (std::min({m, n, k, count}) < 1 || lda < (transposed ? k : m) || ldb < k || ldc < m) {
    return CUBLAS_STATUS_INVALID_VALUE;
  }
  emulator::enqueue(handle->stream, [=] {
    for (int batch = 0; batch < count; ++batch) {
      const Matrix left(a + batch * stride_a, lda, m, k, transposed);
      const Matrix right(b + batch * stride_b, ldb, k, n);
      const Matrix out(c + batch * stride_c, ldc, m, n);
      for (int j = 0; j < n; ++j) {
        std::fill_n(&out(0, j), m, 0);
        for (int l = 0; l < k; ++l) {
          const float factor = right(l, j);
          for (int i = 0; i < m; ++i) out.data[j * out.across + i] += left(i, l) * factor;
        }
      }
    }
  });
  return CUBLAS_STATUS_SUCCESS;
}

cublasStatus_t cublasStrsmBatched(cublasHandle_t handle, cublasSideMode_t side,
                                  cublasFillMode_t fill, cublasOperation_t op,
                                  cublasDiagType_t diagonal, int m, int n, const float* alpha,
                                  const float* const a[], int lda, float* const b[], int ldb,
                                  int count) {
  expect(side == CUBLAS_SIDE_LEFT && fill == CUBLAS_FILL_MODE_UPPER && op == CUBLAS_OP_T &&
             diagonal == CUBLAS_DIAG_NON_UNIT && *alpha == 1,
         "a solve that the emulator does not support");
  if (std::min({m, n, count}) < 1 || lda < m || ldb < m) return CUBLAS_STATUS_INVALID_VALUE;
  expect_array(a, count);
  expect_array(b, count);
  emulator::enqueue(handle->stream, [=] {
    for (int batch = 0; batch < count; ++batch) {  // Uᵀ X = B, with X in place of B
      const Matrix u(a[batch], lda, m, m);
      const Matrix x(b[batch], ldb, m, n);
      for (int j = 0; j < n; ++j) {
        for (int i = 0; i < m; ++i) {
          float sum = x(i, j);
          for (int k = 0; k < i; ++k) sum -= u(k, i) * x(k, j);
          x(i, j) = sum / u(i, i);
        }
      }
    }
  });
  return CUBLAS_STATUS_SUCCESS;
}

cusolverStatus_t cusolverDnCreate(cusolverDnHandle_t* handle) {
  *handle = new cusolverDnContext;
  return CUSOLVER_STATUS_SUCCESS;
}

cusolverStatus_t cusolverDnDestroy(cusolverDnHandle_t handle) {
  delete handle;
  return CUSOLVER_STATUS_SUCCESS;
}

cusolverStatus_t cusolverDnSetStream(cusolverDnHandle_t handle, cudaStream_t stream) {
  handle->stream = stream;
  return CUSOLVER_STATUS_SUCCESS;
}

cusolverStatus_t cusolverDnSpotrfBatched(cusolverDnHandle_t handle, cublasFillMode_t fill, int n,
                                         float* a[], int lda, int* info, int count) {
  expect(fill == CUBLAS_FILL_MODE_UPPER, "a factorisation that the emulator does not support");
  if (n < 1 || count < 1 || lda < n) return CUSOLVER_STATUS_INVALID_VALUE;
  expect_array(a, count);
  expect_array(info, count);
  emulator::enqueue(handle->stream, [=] {
    for (int batch = 0; batch < count; ++batch) info[batch] = factor({a[batch], lda, n, n}, n);
  });
  return CUSOLVER_STATUS_SUCCESS;
}
