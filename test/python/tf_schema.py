"""TensorFlow's own protobuf schema."""

import tensorflow  # noqa: F401  (registers most of the messages)
from google.protobuf import descriptor_pool
from tensorflow.core.protobuf import tensor_bundle_pb2  # noqa: F401


def describe(roots):
    """The fields of these messages and of all that they hold, by message and field name."""
    pending = [descriptor_pool.Default().FindMessageTypeByName(f"tensorflow.{name}") for name in roots]
    messages = {}
    while pending:
        message = pending.pop()
        if message.full_name in messages:
            continue
        pending += [field.message_type for field in message.fields if field.message_type]
        messages[message.full_name] = {
            field.name: {
                "number": field.number,
                "label": field.label,
                "type": field.type,
                "message": field.message_type and field.message_type.full_name,
                "values": field.enum_type and {value.name: value.number for value in field.enum_type.values},
            }
            for field in message.fields
        }
    return messages
