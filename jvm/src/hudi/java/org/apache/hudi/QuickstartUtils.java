package org.apache.hudi;

import static java.util.stream.Collectors.toList;

import com.fasterxml.jackson.databind.node.JsonNodeFactory;
import com.fasterxml.jackson.databind.node.ObjectNode;
import java.time.Duration;
import java.util.ArrayList;
import java.util.Arrays;
import java.util.Collections;
import java.util.HashMap;
import java.util.List;
import java.util.Map;
import java.util.Random;
import java.util.UUID;
import java.util.stream.Stream;
import org.apache.hudi.common.model.HoodieRecord;
import org.apache.spark.sql.Row;

/** Made-up taxi trips with the columns that Hudi's quickstart, and the jobs copied from it, expect. */
public class QuickstartUtils {

  /** Each trip as a line of JSON. */
  public static List<String> convertToStringList(List<HoodieRecord<ObjectNode>> trips) {
    return trips.stream().map(trip -> trip.getData().toString()).collect(toList());
  }

  public static Map<String, String> getQuickstartWriteConfigs() {
    Map<String, String> options = new HashMap<>();
    for (String operation : Arrays.asList("insert", "upsert", "bulkinsert", "delete")) {
      options.put("hoodie." + operation + ".shuffle.parallelism", "2");
    }
    return options;
  }

  /** Remembers the trips that it has made, so that it can update them. */
  public static class DataGenerator {
    private static final long WEEK_MS = Duration.ofDays(7).toMillis();

    private final Random random = new Random();
    private final List<HoodieRecord<ObjectNode>> made = new ArrayList<>();
    private final String[] partitions;

    public DataGenerator() {
      this(new String[] {"americas/united_states/san_francisco", "americas/brazil/sao_paulo", "asia/india/chennai"});
    }

    public DataGenerator(String[] partitions) {
      this.partitions = partitions.clone();
    }

    public int getNumExistingKeys() {
      return made.size();
    }

    public List<HoodieRecord<ObjectNode>> generateInserts(Integer count) {
      int batch = random.nextInt(1000);
      List<HoodieRecord<ObjectNode>> trips =
          random.ints(count, 0, partitions.length)
              .mapToObj(partition -> trip(UUID.randomUUID().toString(), partitions[partition], batch))
              .collect(toList());
      made.addAll(trips);
      return trips;
    }

    /** A trip may be drawn more than once. */
    public List<HoodieRecord<ObjectNode>> generateUpdates(Integer count) {
      requireMade(1);
      return updates(random.ints(count, 0, made.size()).mapToObj(made::get));
    }

    public List<HoodieRecord<ObjectNode>> generateUniqueUpdates(Integer count) {
      requireMade(count);
      Collections.shuffle(made, random);
      return updates(made.stream().limit(count));
    }

    /** A line of JSON with the key of each row, which has `uuid`, `partitionpath` and perhaps `ts`. */
    public List<String> generateDeletes(List<Row> rows) {
      List<String> lines = new ArrayList<>();
      for (Row row : rows) {
        Object time = Arrays.asList(row.schema().fieldNames()).contains("ts") ? row.getAs("ts") : null;
        ObjectNode key = key(row.getAs("uuid"), row.getAs("partitionpath"));
        lines.add(key.put("ts", time instanceof Number ? ((Number) time).longValue() : 0).toString());
      }
      return lines;
    }

    public void close() {
      made.clear();
    }

    private void requireMade(int count) {
      if (made.size() < count) {
        throw new IllegalStateException("only " + made.size() + " trips exist; call generateInserts for more");
      }
    }

    private List<HoodieRecord<ObjectNode>> updates(Stream<HoodieRecord<ObjectNode>> trips) {
      int batch = random.nextInt(1000);
      return trips.map(old -> trip(old.getRecordKey(), old.getPartitionPath(), batch)).collect(toList());
    }

    private static ObjectNode key(String uuid, String partition) {
      return JsonNodeFactory.instance.objectNode().put("uuid", uuid).put("partitionpath", partition);
    }

    /** The trips of one batch share their rider and driver, which shows in a query what each write changed. */
    private HoodieRecord<ObjectNode> trip(String uuid, String partition, int batch) {
      ObjectNode trip = key(uuid, partition);
      trip.put("ts", System.currentTimeMillis() - Math.floorMod(random.nextLong(), WEEK_MS));
      for (String person : Arrays.asList("rider", "driver")) {
        trip.put(person, String.format("%s-%03d", person, batch));
      }
      for (String coordinate : Arrays.asList("begin_lat", "begin_lon", "end_lat", "end_lon")) {
        trip.put(coordinate, random.nextDouble());
      }
      return new HoodieRecord<>(uuid, partition, trip.put("fare", 100 * random.nextDouble()));
    }
  }
}
