# From the repository's root: npx buf generate --template src/formats/tensorflow/schema/buf.gen.yaml
version: v2
inputs:
  - directory: src/formats/tensorflow/schema
plugins:
  - local: protoc-gen-es
    out: src/formats/tensorflow/schema/generated
    opt: [target=ts, import_extension=js]
