<routes>
  <route><from uri="direct:x"/><setHeadr name="a"/></route>
</routes>
