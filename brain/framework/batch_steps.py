"""The tools that a batch may run. An undo needs their names too, so they stand below the features."""

BATCH_TOOL = "apply_changes"
STEP_TOOLS = ("write_note", "append_note", "edit_note", "update_properties", "move_note", "rename_tag", "delete_note")
