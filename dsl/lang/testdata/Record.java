// Generates expressions, and records the results that Jayway JsonPath and the JDK's XPath give for them. Run it in this
// folder, with json-path 3.0.0, jackson-databind and slf4j-api on the class path: java -cp 'JARS/*' Record.java
import com.fasterxml.jackson.databind.ObjectMapper;
import com.jayway.jsonpath.*;
import com.jayway.jsonpath.spi.json.JacksonJsonProvider;
import com.jayway.jsonpath.spi.mapper.JacksonMappingProvider;
import java.io.*;
import java.nio.file.*;
import java.util.*;
import java.util.regex.*;
import javax.xml.namespace.NamespaceContext;
import javax.xml.parsers.DocumentBuilderFactory;
import javax.xml.xpath.*;
import org.w3c.dom.Node;

public class Record {
  static final Random random = new Random(1);
  static final ObjectMapper json = new ObjectMapper();

  // A grammar has one rule a line. Alternatives have ¦ between them, and «NAME» is another rule.
  static final String JSONPATH = """
    START $«PLAIN» ¦ $«PLAIN»«STEP» ¦ $«LIST»«INDEX» ¦ $.lines«INDEX»«MEMBER» ¦ $«DEEP»«STEP» ¦ $«VALUE».«FUNCTION» ¦ $.lines[?(«TEST»)].sku ¦ $.lines[?(«TEST»)].sku ¦ $.lines[?(«TEST»)].sku ¦ $.lines[?(«TEST»)].sku ¦ $.lines[?(«TEST» «AND» «TEST»)].sku ¦ $.lines[?(!(«TEST») «AND» («TEST» «AND» «TEST»))].sku ¦ $..[?(«TEST»)].sku ¦ $[?(«ROOT»)].id ¦ $.amounts[?(@ «COMPARE» «NUMBER»)] ¦ $.lines[?(«TEST»)]«MEMBER».length()
    PLAIN .id ¦ .total ¦ .paid ¦ .note ¦ .missing ¦ .customer ¦ ['customer']['vat-id'] ¦ .customer.vat-id ¦ .customer.address ¦ ["id"] ¦ ['id','code'] ¦ ['id','missing'] ¦ .tags ¦ .none ¦ .customer['name','address']
    STEP .* ¦ [*] ¦ .city ¦ [0] ¦ ..zip ¦ .n ¦ .missing
    LIST .tags ¦ .amounts ¦ .none ¦ .lines[*].tags ¦ .lines[0].tags
    INDEX [0] ¦ [2] ¦ [9] ¦ [-1] ¦ [0,2] ¦ [*] ¦ [:2] ¦ [1:3] ¦ [-2:] ¦ [2:] ¦ [:-1] ¦ [3,0] ¦ [1:-1] ¦ [-3:-1]
    MEMBER .sku ¦ .note ¦ .tags ¦ .lot.n ¦ ['sku','qty'] ¦ .price
    DEEP ..lot ¦ ..tags ¦ ..note ¦ ..address ¦ .lines..lot ¦ .customer..*
    VALUE .amounts ¦ .amounts ¦ .tags ¦ .none ¦ .customer ¦ ..price ¦ .lines[*].tags ¦ .lines[1] ¦ ..qty ¦ .id
    FUNCTION length() ¦ size() ¦ min() ¦ max() ¦ sum() ¦ avg() ¦ stddev() ¦ keys() ¦ first() ¦ last() ¦ index(1) ¦ index(-1) ¦ concat("-") ¦ append(5) ¦ sum(1,2)
    AND && ¦ ||
    COMPARE == ¦ != ¦ < ¦ <= ¦ > ¦ >= ¦ === ¦ !==
    FIELD @.sku ¦ @.qty ¦ @.price ¦ @.unit ¦ @.note ¦ @.stock ¦ @.lot.n ¦ @['qty'] ¦ @.tags[0] ¦ @.tags.length() ¦ @.missing
    NUMBER 2 ¦ 10 ¦ 0 ¦ 9.9 ¦ 7 ¦ -4.5 ¦ 3 ¦ 10.0
    LITERAL «NUMBER» ¦ «NUMBER» ¦ 'glu' ¦ "2" ¦ '10' ¦ '' ¦ '7' ¦ true ¦ false ¦ null ¦ $.amounts[2] ¦ $.code ¦ @.unit
    SET ['lab'] ¦ ['lab','blood'] ¦ [2,10] ¦ ['2','glu'] ¦ [] ¦ $.tags ¦ [null,true]
    TEST «FIELD» «COMPARE» «LITERAL» ¦ «FIELD» «COMPARE» «LITERAL» ¦ «FIELD» == «LITERAL» ¦ «LITERAL» «COMPARE» «FIELD» ¦ «FIELD» ¦ !«FIELD» ¦ «FIELD» in «SET» ¦ «FIELD» nin «SET» ¦ @.tags «SETS» «SET» ¦ «FIELD» =~ «PATTERN» ¦ «SIZED» size «NUMBER» ¦ «SIZED» empty «TRUTH» ¦ «SIZED» contains «WORD» ¦ «WORD» in @.tags ¦ «FIELD» exists «TRUTH»
    SETS subsetof ¦ anyof ¦ noneof ¦ all ¦ == ¦ !=
    SIZED @.tags ¦ @.sku ¦ @.note ¦ @.unit
    WORD 'lab' ¦ 'u' ¦ 'urgent'
    TRUTH true ¦ false
    PATTERN /g.*/ ¦ /l/ ¦ /hba.*/i ¦ /\\d+/ ¦ /.*-.*/ ¦ /.*/
    ROOT @.total «COMPARE» «NUMBER» ¦ @.code «COMPARE» «LITERAL» ¦ @.paid ¦ @.note ¦ @.amounts.max() «COMPARE» «NUMBER» ¦ @.lines[*].sku contains 'glu' ¦ @.lines[?(@.qty > «NUMBER»)] empty «TRUTH» ¦ @.customer.address.city == 'León'
    """;

  static final String XPATH = """
    START «NODES» ¦ «NODES» ¦ «FROM»/«AXIS»::«KIND» ¦ «FROM»/«AXIS»::«KIND»[«PLACE»] ¦ («FROM»/«AXIS»::«KIND»)[«PLACE»] ¦ //line[«TEST»]/sku ¦ //line[«TEST» «AND» «TEST»]/@n ¦ «NUMBER» ¦ «NUMBER» ¦ «TEXT» ¦ «TEXT» ¦ «ANY» «COMPARE» «ANY» ¦ «ANY» «COMPARE» «ANY» ¦ boolean(«ANY») ¦ not(«ANY») ¦ «NODES» | «NODES»
    NODES //price ¦ //qty ¦ //line/@n ¦ //@unit ¦ /invoice/total ¦ //missing ¦ //t:rate ¦ //t:* ¦ //@t:kind ¦ //buyer/* ¦ //line[«PLACE»]/price ¦ (//qty)[«PLACE»] ¦ //note/text() ¦ //sku/text() ¦ //comment() ¦ //processing-instruction('print') ¦ //name ¦ //empty ¦ //buyer/@code ¦ //*[lang('es')]/city ¦ //qty/../sku ¦ //*[local-name()='rate'] ¦ invoice/./note
    FROM //line[2] ¦ //b ¦ //city ¦ //line/qty ¦ //line[1]/@unit ¦ /invoice
    AXIS child ¦ parent ¦ ancestor ¦ ancestor-or-self ¦ descendant ¦ descendant-or-self ¦ following ¦ following-sibling ¦ preceding ¦ preceding-sibling ¦ self ¦ attribute
    KIND * ¦ * ¦ node() ¦ text() ¦ line ¦ sku
    PLACE 1 ¦ 2 ¦ last() ¦ last()-1 ¦ position()>1 ¦ position() mod 2=1 ¦ 0 ¦ 3
    AND and ¦ or
    COMPARE = ¦ != ¦ < ¦ <= ¦ > ¦ >=
    LOCAL qty ¦ price ¦ @n ¦ @unit ¦ sku ¦ t:rate ¦ *
    TEST «LOCAL» «COMPARE» «LITERAL» ¦ «LOCAL» «COMPARE» «LOCAL» ¦ «LOCAL» ¦ not(«LOCAL») ¦ contains(«LOCAL», «WORD») ¦ starts-with(«LOCAL», «WORD») ¦ string-length(«LOCAL») > 2 ¦ qty * price > «DIGITS»
    DIGITS 0 ¦ 2 ¦ 3 ¦ 10 ¦ 22 ¦ 9.9 ¦ -0.5 ¦ 2.5 ¦ .5 ¦ -3
    WORD '' ¦ '1' ¦ '2' ¦ '03' ¦ ' 22 ' ¦ 'glu' ¦ "í" ¦ ' ' ¦ 'e' ¦ '-'
    LITERAL «DIGITS» ¦ «WORD» ¦ true() ¦ false()
    ANY «NODES» ¦ «NODES» ¦ «LITERAL» ¦ «NUMBER»
    TERM «DIGITS» ¦ «NODES» ¦ «WORD»
    NUMBER sum(«NODES») ¦ count(«NODES») ¦ number(«TERM») ¦ round(«TERM») ¦ floor(«TERM») ¦ ceiling(«TERM») ¦ «TERM» «OPERATOR» «TERM» ¦ «DIGITS» «OPERATOR» «DIGITS» «OPERATOR» «DIGITS» ¦ string-length(«NODES») ¦ -(«TERM») ¦ sum(//line[position()<3]/price) «OPERATOR» «DIGITS»
    OPERATOR + ¦ - ¦ * ¦ div ¦ mod
    TEXT string(«ANY») ¦ normalize-space(«NODES») ¦ concat(«ANY», '|', «ANY») ¦ substring(«NODES», «DIGITS») ¦ substring('abcdéfgh', «NUMBER», «DIGITS») ¦ substring-before(«NODES», «WORD») ¦ substring-after(«NODES», «WORD») ¦ translate(«NODES», 'gí2 .', 'GI') ¦ name(«NODES») ¦ local-name(«NODES») ¦ namespace-uri(«NODES»)
    """;

  static String expand(Map<String, String[]> rules, String name) {
    String[] choices = rules.get(name);
    return Pattern.compile("«(\\w+)»").matcher(choices[random.nextInt(choices.length)]).replaceAll(m -> Matcher.quoteReplacement(expand(rules, m.group(1))));
  }

  interface Peer { Object answer(String expression) throws Exception; }

  // Each line is [expression, answer], or [expression] if the peer fails.
  static void record(String file, String grammar, Peer peer) throws Exception {
    Map<String, String[]> rules = new HashMap<>();
    grammar.lines().forEach(line -> rules.put(line.split(" ", 2)[0], line.split(" ", 2)[1].split(" ¦ ")));
    Set<String> expressions = new TreeSet<>();
    while (expressions.size() < 1000) expressions.add(expand(rules, "START"));
    StringBuilder out = new StringBuilder();
    for (String expression : expressions) {
      List<Object> line = new ArrayList<>(List.of(expression));
      try { line.add(peer.answer(expression)); } catch (Exception e) { /* recorded by the absence of an answer */ }
      out.append(json.writeValueAsString(line)).append('\n');
    }
    Files.writeString(Path.of(file), out);
  }

  public static void main(String[] args) throws Exception {
    Configuration asInCamel = Configuration.builder().jsonProvider(new JacksonJsonProvider()).mappingProvider(new JacksonMappingProvider()).build();
    String orders = Files.readString(Path.of("orders.json"));
    record("jayway.jsonl", JSONPATH, expression -> JsonPath.using(asInCamel).parse(orders).read(expression));

    DocumentBuilderFactory parsers = DocumentBuilderFactory.newDefaultNSInstance();
    parsers.setCoalescing(true);
    Node invoice = parsers.newDocumentBuilder().parse(new File("invoice.xml"));
    XPath xpath = XPathFactory.newDefaultInstance().newXPath();
    xpath.setNamespaceContext(new NamespaceContext() {
      public String getNamespaceURI(String prefix) { return "urn:tax"; }
      public String getPrefix(String uri) { return null; }
      public Iterator<String> getPrefixes(String uri) { return null; }
    });
    record("jdk-xpath.jsonl", XPATH, expression -> {
      if (!(xpath.evaluateExpression(expression, invoice).value() instanceof XPathNodes nodes)) return xpath.evaluate(expression, invoice);
      List<String> found = new ArrayList<>(); // each node as the start of its name and its text
      for (Node node : nodes) {
        String text = xpath.evaluate("normalize-space(.)", node);
        found.add((node.getNodeName().startsWith("#") ? "" : node.getNodeName()) + "=" + text.substring(0, Math.min(text.length(), 8)));
      }
      return found;
    });
  }
}
