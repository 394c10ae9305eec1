"""Read the exports of ChatGPT and Claude, and write their conversations as notes. Nothing here touches a vault."""
