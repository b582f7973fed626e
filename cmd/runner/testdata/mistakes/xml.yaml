<routes>
  <route><from uri="direct:a"/></route>
</routes>
