<?xml version="1.0" encoding="UTF-8"?>
<openbox_menu xmlns="http://openbox.org/3.4/menu">
  <menu id="root-menu" label="Desktop">
    <item label="Terminal"><action name="Execute"><command>terminal</command></action></item>
    <item label="Browser"><action name="Execute"><command>browser</command></action></item>
  </menu>
</openbox_menu>
