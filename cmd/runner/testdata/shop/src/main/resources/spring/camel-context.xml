<beans xmlns="http://www.springframework.org/schema/beans">
  <bean id="orders" class="com.acme.OrderService"/>
  <bean id="totals" class="com.acme.Totals"/>
  <bean id="mq" class="org.apache.camel.component.jms.JmsComponent">
    <property name="connectionFactory">
      <bean class="org.apache.qpid.jms.JmsConnectionFactory">
        <property name="remoteURI" value="amqp://localhost:5672"/>
        <property name="username" value="shop"/>
        <property name="password" value="${broker.password}"/>
      </bean>
    </property>
  </bean>
  <camelContext xmlns="http://camel.apache.org/schema/spring">
    <route id="intake">
      <from uri="file:{{orders.folder}}"/>
      <filter>
        <method ref="orders" method="isPaid"/>
        <bean ref="orders" method="price"/>
        <to uri="mq:queue:priced"/>
      </filter>
    </route>
    <route id="lines">
      <from uri="direct:lines"/>
      <split strategyRef="totals">
        <groovy>body.split(',')</groovy>
        <process ref="audit"/>
      </split>
    </route>
    <route id="plain">
      <from uri="direct:plain"/>
      <log message="${body}" loggingLevel="WARN"/>
    </route>
    <route id="copies">
      <from uri="kafka:orders"/>
      <to uri="file:copies"/>
    </route>
    <route id="legacy">
      <from uri="direct:legacy"/>
      <!-- The partner has only plain FTP. -->
      <to uri="ftp://partner.example/in"/>
    </route>
  </camelContext>
</beans>
