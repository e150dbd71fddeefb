/** The ops that ops.runtime.test.ts leaves out. Each case is a model of test/python/tf_reader_cases. */
import { expect, test } from "vitest";
import { isHarmless } from "../../../src/formats/tensorflow/read/harmless.js";
import { supportedOps } from "../../../src/formats/tensorflow/read/index.js";
import { opTranslators } from "../../../src/formats/tensorflow/read/ops/index.js";
import { scratch } from "../../harness/files.js";
import { python } from "../../harness/python.js";
import { expectSameAnswers } from "../../harness/runtimes.js";
import { expectDefaultsToChangeNothing } from "./defaults.js";
import { expectMiswiringsToEndCleanly } from "./miswired.js";

const CASES = Object.entries({
  tensor_lists: `EmptyTensorList TensorListReserve TensorListFromTensor TensorListScatter TensorListScatterV2
    TensorListSetItem TensorListPushBack TensorListPopBack TensorListScatterIntoExistingList TensorListResize
    TensorListLength TensorListGetItem TensorListGather TensorListStack`,
  tensor_arrays: `TensorArrayV3 TensorArrayWriteV3 TensorArrayScatterV3 TensorArraySizeV3 TensorArrayReadV3
    TensorArrayGatherV3`,
  uneven_lists: `TensorListSplit TensorListConcat TensorListConcatV2 TensorArraySplitV3 TensorArrayConcatV3
    TensorArrayCloseV3`,
  reference_variables: `Variable VariableV2 RestoreV2 IsVariableInitialized Assign AssignAdd AssignSub
    StridedSliceAssign ScatterUpdate ScatterAdd ScatterSub ScatterMin ScatterMax ScatterNdUpdate ScatterNdAdd
    ScatterNdSub ScatterNdMin ScatterNdMax`,
  resource_variables: `VarHandleOp VarIsInitializedOp DisableCopyOnRead ReadVariableOp VariableShape ResourceGather
    ResourceGatherNd AssignVariableOp AssignAddVariableOp AssignSubVariableOp ResourceStridedSliceAssign
    ResourceScatterUpdate ResourceScatterAdd ResourceScatterSub ResourceScatterMin ResourceScatterMax
    ResourceScatterNdUpdate ResourceScatterNdAdd ResourceScatterNdSub ResourceScatterNdMin ResourceScatterNdMax`,
  functions: "PartitionedCall StatefulPartitionedCall While StatelessWhile If StatelessIf Case StatelessCase Assert",
  frames: `Enter Exit Switch Merge NextIteration LoopCond RefEnter RefExit RefSwitch RefMerge RefNextIteration
    RefIdentity Identity IdentityN Const Placeholder PlaceholderWithDefault NoOp ControlTrigger Print PrintV2`,
  block_cells: "BlockLSTM BlockLSTMV2 LSTMBlockCell GRUBlockCell",
  cudnn: "CudnnRNN CudnnRNNV2 CudnnRNNV3 CudnnRNNCanonicalToParams CudnnRNNCanonicalToParamsV2",
  tables: `HashTable HashTableV2 MutableHashTable MutableHashTableV2 MutableHashTableOfTensors
    MutableHashTableOfTensorsV2 MutableDenseHashTableV2 InitializeTable InitializeTableV2 InitializeTableFromTextFile
    InitializeTableFromTextFileV2 LookupTableImport LookupTableImportV2 LookupTableInsert LookupTableInsertV2
    LookupTableFind LookupTableFindV2 LookupTableSize LookupTableSizeV2 LookupTableRemoveV2`,
  old_dense_table: "MutableDenseHashTable",
  hashes: "Bucketize AsString StringToHashBucketFast StringToHashBucketStrong SparseCross",
  sparse_tensors: "SparseToDense SparseReshape SparseSlice SparseReorder SparseFillEmptyRows SparseTensorDenseMatMul",
  segments: `SegmentSum SegmentMean SegmentProd SegmentMax SegmentMin UnsortedSegmentSum UnsortedSegmentProd
    UnsortedSegmentMax UnsortedSegmentMin SparseSegmentSum SparseSegmentMean SparseSegmentSqrtN
    SparseSegmentSumWithNumSegments SparseSegmentMeanWithNumSegments SparseSegmentSqrtNWithNumSegments Bincount
    DenseBincount`,
  parsing: "ParseExample ParseExampleV2 ParseSingleExample",
}).map(([name, ops]) => [name, ops.split(/\s+/)] as const);

test.each(CASES)("%s holds its ops, and gives TensorFlow's answers in ONNX Runtime at two sizes", async (name, ops) => {
  const { path, feeds, expected, ops: held } = await python("tf_reader_cases.models.save", name, scratch());
  expect.soft(ops.filter((op) => !held.includes(op))).toEqual([]);
  await expectSameAnswers(path, "onnx", feeds, { expected });
  await expectDefaultsToChangeNothing(path);
  await expectMiswiringsToEndCleanly(path);
});

// TensorFlow may abort on a mutex while it gives up on the table. The next try has a new process.
test.each([
  ["cudnn", /No OpKernel was registered to support Op 'CudnnRNN/],
  ["old_dense_table", /deleted_key/],
])("%s takes its answers from other ops because TensorFlow cannot run it", { retry: 2 }, async (name, reason) => {
  expect(await python("tf_reader_cases.models.failure_of", name, scratch())).toMatch(reason);
});

test("every op that the reader takes has a case", () => {
  const claimed = new Set([...Object.keys(opTranslators), ...CASES.flatMap(([, ops]) => ops), "RaggedBincount"]);
  expect(supportedOps.filter((op) => !claimed.has(op))).toEqual([]);
});

test("an attribute that is harmless in any op describes an input wherever TensorFlow has it", async () => {
  const registry = await python("tf_defaults.attributes_of", supportedOps);
  const others = Object.entries(registry).flatMap(([op, attributes]) =>
    Object.keys(attributes).flatMap((name) => (isHarmless("AnyOp", name) && !attributes[name] ? `${op}.${name}` : [])),
  );
  expect(others).toEqual([]);
});
