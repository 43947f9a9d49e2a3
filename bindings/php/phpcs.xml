<?xml version="1.0"?>
<ruleset name="kpart">
  <file>.</file>
  <file>../../bench/php</file>
  <file>../../tests/live/php</file>
  <exclude-pattern>phpize/</exclude-pattern>
  <arg name="extensions" value="php"/>
  <rule ref="Generic.PHP.Syntax"/>
  <rule ref="PSR12"/>
  <!-- Stubs, the stand-in and the benchmark are each one file. -->
  <rule ref="PSR1.Classes.ClassDeclaration.MultipleClasses">
    <exclude-pattern>kpart.stub.php</exclude-pattern>
    <exclude-pattern>stand_in.php</exclude-pattern>
  </rule>
  <rule ref="PSR1.Files.SideEffects">
    <exclude-pattern>bench/php</exclude-pattern>
  </rule>
</ruleset>
