// What a package's code holds beyond its own: the libraries that are compiled into its WebAssembly, or the schema that
// it was generated from. No manifest lists these, so check them when a package's version changes.

const part = (name, license, ...copyrights) => ({ name, license, copyrights });

const toolchain = [
  part("Emscripten", "MIT", "Copyright (c) 2010-2014 Emscripten authors"),
  part("musl", "MIT", "Copyright (c) 2005-2020 Rich Felker, et al."),
  part("LLVM's C++ libraries", "Apache-2.0", "Copyright the LLVM Project contributors"),
];

const shared = [
  part("Abseil", "Apache-2.0", "Copyright The Abseil Authors"),
  part("Eigen, whose source is at https://gitlab.com/libeigen/eigen", "MPL-2.0", "Copyright the Eigen authors"),
  part("FlatBuffers", "Apache-2.0", "Copyright 2014 Google Inc."),
  part("Protocol Buffers", "BSD-3-Clause", "Copyright 2008 Google Inc. All rights reserved."),
];

const onnx = part("ONNX", "Apache-2.0", "Copyright (c) ONNX Project Contributors");

export const PARTS = new Map([
  ["onnx-buf", [onnx]],
  [
    "onnxruntime-web",
    [
      onnx,
      part("RE2", "BSD-3-Clause", "Copyright (c) 2009 The RE2 Authors. All rights reserved."),
      part("Microsoft GSL", "MIT", "Copyright (c) 2015 Microsoft Corporation. All rights reserved."),
      part("SafeInt", "MIT", "Copyright (c) 2018 Microsoft"),
      part("nlohmann/json", "MIT", "Copyright (c) 2013-2019 Niels Lohmann"),
      part("date", "MIT", "Copyright (c) 2015, 2016, 2017 Howard Hinnant"),
      part("Boost.Mp11", "BSL-1.0", "Copyright Peter Dimov"),
      ...shared,
      ...toolchain,
    ],
  ],
  [
    "@litertjs/core",
    [
      part("TensorFlow Lite", "Apache-2.0", "Copyright The TensorFlow Authors"),
      part("ruy, gemmlowp and ML Drift", "Apache-2.0", "Copyright Google LLC"),
      part("XNNPACK", "BSD-3-Clause", "Copyright (c) Facebook, Inc. and its affiliates.", "Copyright 2019 Google LLC"),
      part(
        "pthreadpool and cpuinfo",
        "BSD-2-Clause",
        "Copyright 2019 Google LLC",
        "Copyright (c) 2017-2018 Facebook Inc.",
        "Copyright (c) 2012-2017 Georgia Institute of Technology",
        "Copyright (c) 2010-2012 Marat Dukhan",
      ),
      part(
        "FP16 and FXdiv",
        "MIT",
        "Copyright (c) 2017 Facebook Inc.",
        "Copyright (c) 2016-2017 Marat Dukhan",
        "Copyright 2019 Google LLC",
      ),
      part("FarmHash", "MIT", "Copyright (c) 2014 Google, Inc."),
      part("Dawn's WebGPU bindings", "BSD-3-Clause", "Copyright 2017-2023 The Dawn & Tint Authors"),
      part("Ooura's FFT package", undefined, "Copyright (C) 1997, 2001 Takuya Ooura, who allows any use without a fee"),
      ...shared,
      ...toolchain,
    ],
  ],
]);
