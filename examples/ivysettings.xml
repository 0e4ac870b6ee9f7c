<!-- Resolves packages from `make repository` alone. Spark would otherwise ask its public repositories first. -->
<ivysettings>
  <settings defaultResolver="local-build"/>
  <resolvers>
    <ibiblio name="local-build" m2compatible="true" root="file://${user.dir}/dist/repository"/>
  </resolvers>
</ivysettings>
